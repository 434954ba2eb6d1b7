#include "tests/unit/made_up_host.h"

static void release_host(void *object)
{
	struct made_up_host *host = object;

	exposition_destroy(host->exposition);
	sampler_destroy(host->snapshot.sampler);
	text_deinit(&host->page);
}

struct made_up_host *made_up_host_create(struct arena *arena, const struct plan *plan)
{
	const struct counter_set *set = plan->host.set;
	struct meter_range *ranges = arena_new(arena, struct meter_range, set->counters.count);
	struct made_up_host *host = arena_new(arena, struct made_up_host, 1);
	struct error err;

	host->layout = (struct layout){ .scope = &plan->host, .ranges = ranges, .per_cpu = true };
	for (size_t i = 0; i < set->counters.count; i++) {
		ranges[i].first = host->layout.nr_meters;
		ranges[i].cpus = counter_meter_cpus(plan, &set->counters.items[i]);
		host->layout.nr_meters += meter_range_size(&ranges[i]);
	}
	layout_build(arena, plan, &host->layout, NULL);
	host->ledger =
		ledger_init(&host->layout, arena_array(arena, ledger_size(&host->layout), 1));
	host->report.scope_name = "host";
	report_init(arena, &host->report, &host->layout, NULL);
	host->snapshot = (struct snapshot){ .plan = plan,
					    .host_layout = &host->layout,
					    .host = &host->ledger };
	vec_push(arena, &host->snapshot.reports, &host->report);
	arena_defer(arena, release_host, host);
	if (sampler_create(plan, NULL, &host->snapshot.sampler, &err))
		host->exposition = exposition_create(&host->snapshot, &err);
	if (!host->exposition)
		arena_abandon(&err);
	return host;
}

struct meter *made_up_host_meter(struct made_up_host *host, size_t counter, size_t nth)
{
	return &host->ledger.meters[host->layout.ranges[counter].first + nth];
}

void made_up_host_settle(struct made_up_host *host)
{
	ledger_post(&host->layout, &host->ledger);
	report_post(&host->report, host->ledger.meters);
	ledger_close_window(&host->layout, &host->ledger);
	ledger_evaluate(&host->layout, &host->ledger, host->snapshot.times);
	report_judge(&host->report, host->ledger.meters, NULL);
}

const char *made_up_host_render(struct made_up_host *host)
{
	exposition_render(host->exposition, NULL, &host->page);
	return text_string(&host->page);
}
