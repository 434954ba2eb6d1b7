#include "tests/unit/fake_machine.h"

#include <assert.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define DEVICES "bus/event_source/devices/"

/* The memory controller's entries have Cascade Lake's names and scales. */
static const char table[] =
	"[{'EventName': 'UOPS.ALL', 'EventCode': '0x0e', 'UMask': '0x06', 'Counter': '0,1,2,3'},"
	" {'EventName': 'UNC_M_CLOCKTICKS', 'Unit': 'iMC', 'PerPkg': '1'},"
	" {'EventName': 'UNC_M_PMM_RPQ_INSERTS', 'EventCode': '0xE3', 'Unit': 'iMC'},"
	" {'EventName': 'UNC_M_PMM_WPQ_INSERTS', 'EventCode': '0xE7', 'Unit': 'iMC'},"
	" {'EventName': 'UNC_M_PMM_RPQ_OCCUPANCY.ALL', 'EventCode': '0xE0', 'UMask': '1',"
	"  'Unit': 'iMC'},"
	" {'MetricName': 'UNC_M_PMM_BANDWIDTH.TOTAL', 'ScaleUnit': '6.103515625E-5MB/sec',"
	"  'MetricExpr': 'UNC_M_PMM_RPQ_INSERTS + UNC_M_PMM_WPQ_INSERTS', 'MetricGroup': 'Memory'},"
	" {'MetricName': 'UNC_M_PMM_READ_LATENCY', 'ScaleUnit': '6000000000ns', 'MetricExpr':"
	"  'UNC_M_PMM_RPQ_OCCUPANCY.ALL / UNC_M_PMM_RPQ_INSERTS / UNC_M_CLOCKTICKS'},"
	" {'MetricName': 'width', 'MetricExpr': 'UOPS.ALL / cycles', 'ScaleUnit': '100%',"
	"  'MetricThreshold': 'width > 2 & instructions > 0'}]";

void fake_machine_write(const struct machine_paths *paths, const char *file, const char *content)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", paths->sysfs, file);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	FILE *out = fopen(path, "we");
	assert(out);
	for (; *content; content++)
		fputc(*content == '\'' ? '"' : *content, out);
	fputc('\n', out);
	fclose(out);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_tree(void *root)
{
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void add_pmu(struct arena *arena, const struct machine_paths *paths, const char *name,
		    int type, const char *cpumask)
{
	const char *files[][2] = {
		{ "type", arena_printf(arena, "%d", type) },
		{ "format/event", "config:0-7,32-35" },
		{ "format/umask", "config:8-15" },
		{ "format/edge", "config:18" },
		{ "format/offcore_rsp", "config1:0-63" },
		{ "events/reads", "event=0x04,umask=0x03" },
		{ "cpumask", cpumask },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (files[i][1])
			fake_machine_write(paths,
					   arena_printf(arena, DEVICES "%s/%s", name, files[i][0]),
					   files[i][1]);
}

struct machine_paths fake_machine_create(struct arena *arena)
{
	char *root = mkdtemp(arena_strdup(arena, "/tmp/fake_machine.XXXXXX"));
	struct machine_paths paths = {
		.sysfs = root, .procfs = root, .events_dir = root, .arch = "x86"
	};

	assert(root);
	arena_defer(arena, remove_tree, root);
	fake_machine_write(
		&paths, "cpuinfo",
		"vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nstepping\t: 7");
	fake_machine_write(&paths, "x86/mapfile.csv", "id\nGenuineIntel-6-55-[567],v1,small,core");
	fake_machine_write(&paths, "x86/small/all.json", table);
	fake_machine_write(&paths, "kernel/tracing/events/sched/sched_switch/id", "300");
	fake_machine_write(&paths, "kernel/tracing/events/sched/sched_wakeup/id", "301");
	fake_machine_write(&paths, "devices/system/cpu/online", "0-7");
	for (int cpu = 0; cpu < 8; cpu++) {
		const char *folder = arena_printf(arena, "devices/system/cpu/cpu%d/topology", cpu);

		fake_machine_write(&paths, arena_printf(arena, "%s/physical_package_id", folder),
				   arena_printf(arena, "%d", cpu / 4));
		fake_machine_write(&paths, arena_printf(arena, "%s/core_id", folder),
				   arena_printf(arena, "%d", cpu % 4 / 2));
	}
	add_pmu(arena, &paths, "cpu", 4, NULL);
	for (int i = 0; i < 6; i++)
		add_pmu(arena, &paths, arena_printf(arena, "uncore_imc_%d", i), 20 + i, "0,4");
	return paths;
}

struct planning {
	struct arena *arena;
	const struct machine_paths *paths;
	struct event_request event;
	struct metric_request metric;
	struct plan *out;
};

static bool plan(void *context, struct error *err)
{
	struct planning *planning = context;
	struct request *request = arena_new(planning->arena, struct request, 1);

	request->aggregate = AGGREGATE_SOCKET;
	if (planning->event.text)
		vec_push(planning->arena, &request->host.events, planning->event);
	if (planning->metric.name)
		vec_push(planning->arena, &request->host.metrics, planning->metric);
	return plan_create(planning->arena, request, planning->paths, planning->out, err);
}

bool fake_machine_plan(struct arena *arena, const struct machine_paths *paths, const char *events,
		       const char *metric, const char *expr, struct plan *out, struct error *err)
{
	struct planning planning = {
		.arena = arena,
		.paths = paths,
		.event = { .text = events, .origin.file = "-e" },
		.metric = { .name = metric, .expr = expr, .origin.file = "-M" },
		.out = out,
	};

	return arena_guard(plan, &planning, err);
}
