#include <inttypes.h>
#include <math.h>

#include "exporter/commands.h"
#include "exporter/explain_json.h"

static void add_word(struct text *out, const char *name, uint64_t value)
{
	if (value)
		text_printf(out, " %s=0x%" PRIx64, name, value);
}

static void add_flag(struct text *out, const char *name, bool set)
{
	if (set)
		text_printf(out, " %s", name);
}

static void explain_counter(struct report *report, const struct counter *counter)
{
	const struct perf_event_attr *attr = &counter->attr.kernel;
	bool is_breakpoint = attr->type == PERF_TYPE_BREAKPOINT;
	struct text line = { .arena = report->arena };

	if (counter->kind >= COUNTER_DURATION_TIME) {
		report_line(report, "    computed in user space");
		return;
	}
	text_printf(&line, "type=%u config=0x%llx", attr->type, attr->config);
	add_word(&line, "bp_type", attr->bp_type);
	add_word(&line, is_breakpoint ? "bp_addr" : "config1", attr->config1);
	add_word(&line, is_breakpoint ? "bp_len" : "config2", attr->config2);
	add_word(&line, "config3", counter->attr.words[EVENT_ATTR_CONFIG3_WORD]);
	add_word(&line, "config4", counter->attr.words[EVENT_ATTR_CONFIG4_WORD]);
	add_word(&line, "precise_ip", attr->precise_ip);
	add_flag(&line, "exclude_user", attr->exclude_user);
	add_flag(&line, "exclude_kernel", attr->exclude_kernel);
	add_flag(&line, "exclude_hv", attr->exclude_hv);
	add_flag(&line, "exclude_idle", attr->exclude_idle);
	add_flag(&line, "exclude_host", attr->exclude_host);
	add_flag(&line, "exclude_guest", attr->exclude_guest);
	add_flag(&line, "pinned", attr->pinned);
	add_flag(&line, "exclusive", attr->exclusive);
	add_flag(&line, "bpf", counter->via_bpf);
	report_line(report, "    %s: %s, on CPUs %s", counter->pmu, text_string(&line),
		    report_cpus(report, counter->cpus));
	if (counter->filter)
		report_line(report, "    filter: %s", counter->filter);
}

static void explain_event(struct report *report, const struct planned_scope *scope,
			  const struct planned_event *event)
{
	if (event->problem) {
		report_line(report, "  %s (withheld)", event->label);
		report_problem(report, 4, event->problem);
		return;
	}
	report_line(report, "  %s (by %s%s)", event->label, aggregate_name(event->breakdown.level),
		    event->breakdown.by_pmu ? " and PMU" : "");
	if (*event->unit || event->scale != 1)
		report_line(report, "    one count is %g %s", event->scale, event->unit);
	vec_for_each(index, &event->counters)
		explain_counter(report, &scope->set->counters.items[*index]);
}

static void explain_field(struct report *report, const char *name, const char *text)
{
	size_t start = report->out.length;

	report_paragraph(report, 13, text);
	if (report->out.length > start)
		memcpy(report->out.data + start + 4, name, strlen(name));
}

static void explain_metric(struct report *report, const struct map *counts,
			   const struct planned_scope *scope, const struct planned_metric *metric)
{
	const char *title = arena_printf(report->arena, "%s%s%s", metric->name,
					 metric->pmu ? " on " : "", metric->pmu ?: "");
	struct text inputs = { .arena = report->arena };

	if (metric->problem) {
		report_line(report, "  %s (withheld)", title);
		report_problem(report, 4, metric->problem);
		return;
	}
	report_line(report, "  %s (by %s)", title, aggregate_name(metric->level));
	report_paragraph(report, 4, metric->help);
	explain_field(report, "formula:", metric->expr);
	explain_field(report, "unit:",
		      metric->scale == 1 ? metric->unit
					 : arena_printf(report->arena, "%s (the formula times %g)",
							metric->unit, metric->scale));
	vec_for_each(input, &metric->inputs)
		if (!input->threshold_only)
			text_printf(&inputs, "%s%s", inputs.length ? ", " : "",
				    scope->events.items[input->event].label);
	explain_field(report, "events:", text_string(&inputs));
	if (!counts->count)
		return;
	double value = explain_counts_evaluate(report, counts, scope, metric);
	explain_field(report, "value:",
		      isnan(value) ? "none: an event has no --count, or a divisor is 0"
				   : arena_printf(report->arena, "%.*f %s",
						  fabs(value) < 100 ? 4 : 1, value, metric->unit));
}

static void explain_scope(struct report *report, const struct map *counts,
			  const struct named_scope *named)
{
	const struct planned_scope *scope = named->scope;

	if (scope->events.count) {
		text_add(&report->out, "\n");
		report_line(report, "Events (%s):", report_scope_title(report, named));
	}
	vec_for_each(event, &scope->events)
		explain_event(report, scope, event);
	if (scope->metrics.count) {
		text_add(&report->out, "\n");
		report_line(report, "Metrics (%s):", report_scope_title(report, named));
	}
	vec_for_each(metric, &scope->metrics)
		explain_metric(report, counts, scope, metric);
}

static bool explain(struct report *report, struct error *err)
{
	const struct plan *plan = report->plan;
	struct map counts;

	if (!explain_counts_parse(report, &counts, err))
		return false;
	if (report->options->json) {
		explain_json_write(report, &counts);
		return true;
	}
	report_line(report, "CPU %s%s%s", plan->paths.cpuid, plan->table ? ", table " : "",
		    plan->table ?: "");
	vec_for_each(named, &report->scopes)
		explain_scope(report, &counts, named);
	if (plan->sampling.count)
		text_add(&report->out, "\nEvents (sampling):\n");
	vec_for_each(entry, &plan->sampling) {
		report_line(report, "  %s%s", entry->label, entry->problem ? " (withheld)" : "");
		if (entry->problem)
			report_problem(report, 4, entry->problem);
		vec_for_each(counter, &entry->counters)
			explain_counter(report, counter);
	}
	return true;
}

int command_explain(const struct options *options)
{
	return report_on_plan(options, explain);
}
