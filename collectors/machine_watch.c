#include "collectors/machine_watch.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "collectors/base/cleanup.h"
#include "collectors/base/file.h"
#include "collectors/base/map.h"

static uint64_t stamp_of_text(const char *text, uint64_t salt)
{
	return map_hash(text, strlen(text)) * (2 * salt + 1);
}

static bool has_tracefs(const char *base, const char *below)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s/events", base, below);
	return !access(path, F_OK);
}

uint64_t machine_watch_stamp(const struct machine_paths *paths)
{
	char text[PATH_MAX];
	uint64_t stamp = paths->tracefs
				 ? has_tracefs(paths->tracefs, "")
				 : has_tracefs(paths->sysfs, "/kernel/tracing") ||
					   has_tracefs(paths->sysfs, "/kernel/debug/tracing");

	file_peek(text, sizeof(text), "%s/devices/system/cpu/online", paths->sysfs);
	stamp += stamp_of_text(text, 1);
	file_peek(text, sizeof(text), "%s/sys/kernel/perf_event_paranoid", paths->procfs);
	stamp += stamp_of_text(text, 2);
	snprintf(text, sizeof(text), "%s/bus/event_source/devices", paths->sysfs);
	auto_release(close_folder) DIR *pmus = opendir(text);
	/* A driver that is loaded again gets a new inode, and may get a new type. */
	for (struct dirent *pmu; pmus && (pmu = readdir(pmus));)
		stamp += stamp_of_text(pmu->d_name, pmu->d_ino);
	return stamp;
}

/* The label may be that of a filtered event, so the name is taken from the request. */
static bool tracepoint_exists(const char *tracefs, const char *name)
{
	const char *colon = strchr(name, ':');
	char pattern[PATH_MAX];
	glob_t found;

	if (!colon)
		return false;
	snprintf(pattern, sizeof(pattern), "%s/events/%.*s/%.*s/id", tracefs, (int)(colon - name),
		 name, (int)strcspn(colon + 1, ":/"), colon + 1);
	bool exists = !glob(pattern, GLOB_NOSORT, NULL, &found);
	globfree(&found);
	return exists;
}

static bool is_unknown(const struct error *problem)
{
	return problem && problem->kind == ERROR_UNKNOWN;
}

static bool scope_finds(const char *tracefs, const struct planned_scope *scope,
			const struct selection *selection)
{
	vec_for_each(event, &scope->events) {
		if (!is_unknown(event->problem))
			continue;
		if (tracepoint_exists(tracefs, event->label))
			return true;
		vec_for_each(request, &selection->events)
			if (request->name && !strcmp(request->name, event->label) &&
			    tracepoint_exists(tracefs, request->text))
				return true;
	}
	return false;
}

bool machine_watch_finds_tracepoint(const struct plan *plan)
{
	const struct request *request = plan->request;
	const char *tracefs = plan->paths.tracefs;

	if (!tracefs)
		return false;
	bool found = scope_finds(tracefs, &plan->host, &request->host) ||
		     scope_finds(tracefs, &plan->cgroups, &request->cgroups.selection);
	for (size_t i = 0; !found && i < plan->processes.count; i++)
		found = scope_finds(tracefs, &plan->processes.items[i],
				    &request->processes.items[i].selection);
	vec_for_each(entry, &plan->sampling)
		found = found || (is_unknown(entry->problem) &&
				  tracepoint_exists(tracefs, entry->request->event.text));
	return found;
}
