#include "exporter/check_trial.h"

#include "collectors/collector.h"

static void release_collector(void *collector)
{
	collector_destroy(collector);
}

/* The collector has logged the causes. */
static void write_status(struct printout *printout, const char *name, const char *remark,
			 struct health health)
{
	printout_line(printout, "  %-12s %s %s", status_name(health.status), name, remark);
}

static void write_scope(struct printout *printout, const struct report *report)
{
	const struct planned_scope *scope = report->layout->scope;
	struct named_scope named = { report->scope_name, report->process_name, scope };

	if (!scope->events.count && !scope->metrics.count)
		return;
	text_add(&printout->out, "\n");
	printout_line(printout, "On this kernel (%s):", printout_scope_title(printout, &named));
	for (size_t i = 0; i < scope->events.count; i++) {
		const struct event_report *event = &report->events[i];

		write_status(printout, scope->events.items[i].label,
			     event->health.cause ? ""
						 : arena_printf(printout->arena, "(through %s)",
								backend_name(event->backend)),
			     event->health);
	}
	for (size_t i = 0; i < scope->metrics.count; i++) {
		const struct planned_metric *metric = &scope->metrics.items[i];

		write_status(printout, metric->name,
			     arena_printf(printout->arena, "(metric%s%s)",
					  metric->pmu ? " on " : "", metric->pmu ?: ""),
			     report->metrics[i].health);
	}
}

bool check_trial(struct printout *printout, struct error *err)
{
	struct collector *collector = collector_try(printout->plan, err);

	if (!collector)
		return false;
	arena_defer(printout->arena, release_collector, collector);
	const struct snapshot *snapshot = collector_snapshot(collector);
	vec_for_each(report, &snapshot->reports)
		write_scope(printout, *report);
	if (sampler_event_count(snapshot->sampler))
		text_add(&printout->out, "\nOn this kernel (sampling):\n");
	for (size_t i = 0; i < sampler_event_count(snapshot->sampler); i++) {
		const struct sampled_event *event = sampler_event(snapshot->sampler, i);

		write_status(printout, event->label, "", event->health);
	}
	bool all_counting = snapshot_all_counting(snapshot);
	text_add(&printout->out,
		 all_counting ? "\nEverything counts.\n" : "\nNot everything counts.\n");
	printout->exit_status = all_counting ? EXIT_OK : EXIT_FAILED;
	return true;
}
