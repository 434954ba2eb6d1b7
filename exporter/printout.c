#include "exporter/printout.h"

#include <stdarg.h>
#include <stdio.h>

#define LINE_WIDTH 100

struct job {
	struct printout printout;
	printout_writer *writer;
};

static void add_scope(struct printout *printout, const char *kind, const char *name,
		      const struct planned_scope *scope)
{
	if (scope->events.count || scope->metrics.count)
		vec_push(printout->arena, &printout->scopes,
			 (struct named_scope){ kind, name, scope });
}

static bool write_printout(void *context, struct error *err)
{
	struct job *job = context;
	struct printout *printout = &job->printout;
	const struct plan *plan = printout->plan;

	if (plan) {
		add_scope(printout, "host", NULL, &plan->host);
		add_scope(printout, "cgroup", NULL, &plan->cgroups);
		for (size_t i = 0; i < plan->processes.count; i++)
			add_scope(printout, "process", plan->request->processes.items[i].name,
				  &plan->processes.items[i]);
		vec_for_each(note, &plan->notes)
			log_warn(note, "planning");
	}
	return job->writer(printout, err);
}

static int run(const struct options *options, const struct plan *plan, printout_writer *writer)
{
	struct arena arena = { 0 };
	struct job job = { { &arena, options, plan, .out.arena = &arena }, writer };
	struct error err;

	if (arena_guard(write_printout, &job, &err))
		fputs(text_string(&job.printout.out), stdout);
	else
		job.printout.exit_status = exit_with_error(&err);
	arena_release(&arena);
	return job.printout.exit_status;
}

int printout_on_plan(const struct options *options, printout_writer *writer)
{
	int status;
	struct setup *setup = setup_create_strict(options, &status);

	if (setup)
		status = run(options, &setup->plan, writer);
	setup_destroy(setup);
	return status;
}

int printout_without_plan(const struct options *options, printout_writer *writer)
{
	return run(options, NULL, writer);
}

void printout_line(struct printout *printout, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	char *line = arena_new(printout->arena, char, size);
	va_start(args, format);
	vsnprintf(line, size, format, args);
	va_end(args);
	for (size--; size && line[size - 1] == ' ';)
		line[--size] = '\0';
	text_add_escaped(&printout->out, line, text_escape_terminal);
	text_add(&printout->out, "\n");
}

void printout_paragraph(struct printout *printout, int indent, const char *text)
{
	while (*(text += strspn(text, " \n"))) {
		size_t length = strcspn(text, " \n");

		while (text[length] == ' ') {
			size_t longer = length + 1 + strcspn(text + length + 1, " \n");

			if (indent + longer > LINE_WIDTH)
				break;
			length = longer;
		}
		printout_line(printout, "%*s%.*s", indent, "", (int)length, text);
		text += length;
	}
}

void printout_problem(struct printout *printout, int indent, const struct error *problem)
{
	printout_line(printout, "%*s%s", indent, "", problem->message);
	if (*problem->hint)
		printout_line(printout, "%*s  hint: %s", indent, "", problem->hint);
}

void printout_heading(struct printout *printout)
{
	const struct plan *plan = printout->plan;

	printout_line(printout, "%s%s%s, counting on CPUs %s", plan->paths.cpuid,
		      plan->table ? " with the table " : "", plan->table ?: "",
		      printout_cpus(printout, &plan->cpus));
}

const char *printout_scope_title(struct printout *printout, const struct named_scope *scope)
{
	return scope->name ? arena_printf(printout->arena, "%s %s", scope->kind, scope->name)
			   : scope->kind;
}

const char *printout_cpus(struct printout *printout, const struct cpu_set *cpus)
{
	struct text list = { .arena = printout->arena };

	cpu_set_print(cpus, &list);
	return text_string(&list);
}
