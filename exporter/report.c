#include "exporter/report.h"

#include <stdarg.h>
#include <stdio.h>

#define LINE_WIDTH 100

struct job {
	struct report report;
	report_writer *writer;
};

static void add_scope(struct report *report, const char *kind, const char *name,
		      const struct planned_scope *scope)
{
	if (scope->events.count || scope->metrics.count)
		vec_push(report->arena, &report->scopes, (struct named_scope){ kind, name, scope });
}

static bool write_report(void *context, struct error *err)
{
	struct job *job = context;
	struct report *report = &job->report;
	const struct plan *plan = report->plan;

	if (plan) {
		add_scope(report, "host", NULL, &plan->host);
		add_scope(report, "cgroup", NULL, &plan->cgroups);
		for (size_t i = 0; i < plan->processes.count; i++)
			add_scope(report, "process", plan->request->processes.items[i].name,
				  &plan->processes.items[i]);
		vec_for_each(note, &plan->notes)
			log_warn(note, "planning");
	}
	return job->writer(report, err);
}

static int run(const struct options *options, const struct plan *plan, report_writer *writer)
{
	struct arena arena = { 0 };
	struct job job = { { &arena, options, plan, .out.arena = &arena }, writer };
	struct error err;

	if (arena_guard(write_report, &job, &err))
		fputs(text_string(&job.report.out), stdout);
	else
		job.report.exit_status = exit_with_error(&err);
	arena_release(&arena);
	return job.report.exit_status;
}

int report_on_plan(const struct options *options, report_writer *writer)
{
	int status;
	struct setup *setup = setup_create_strict(options, &status);

	if (setup)
		status = run(options, &setup->plan, writer);
	setup_destroy(setup);
	return status;
}

int report_without_plan(const struct options *options, report_writer *writer)
{
	return run(options, NULL, writer);
}

void report_line(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	char *line = arena_new(report->arena, char, size);
	va_start(args, format);
	vsnprintf(line, size, format, args);
	va_end(args);
	for (size--; size && line[size - 1] == ' ';)
		line[--size] = '\0';
	text_add_escaped(&report->out, line, text_escape_terminal);
	text_add(&report->out, "\n");
}

void report_paragraph(struct report *report, int indent, const char *text)
{
	while (*(text += strspn(text, " \n"))) {
		size_t length = strcspn(text, " \n");

		while (text[length] == ' ') {
			size_t longer = length + 1 + strcspn(text + length + 1, " \n");

			if (indent + longer > LINE_WIDTH)
				break;
			length = longer;
		}
		report_line(report, "%*s%.*s", indent, "", (int)length, text);
		text += length;
	}
}

void report_problem(struct report *report, int indent, const struct error *problem)
{
	report_line(report, "%*s%s", indent, "", problem->message);
	if (*problem->hint)
		report_line(report, "%*s  hint: %s", indent, "", problem->hint);
}

const char *report_scope_title(struct report *report, const struct named_scope *scope)
{
	return scope->name ? arena_printf(report->arena, "%s %s", scope->kind, scope->name)
			   : scope->kind;
}

const char *report_cpus(struct report *report, const struct cpu_set *cpus)
{
	struct text list = { .arena = report->arena };

	cpu_set_print(cpus, &list);
	return text_string(&list);
}
