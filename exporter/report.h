/* What the commands that only describe things have in common. They write to memory, so that
 * a failure prints nothing. */
#pragma once

#include "exporter/setup.h"

struct named_scope {
	const char *kind; /* host, cgroup or process */
	const char *name; /* of a process, else NULL */
	const struct planned_scope *scope;
};

struct report {
	struct arena *arena;
	const struct options *options;
	const struct plan *plan;	/* NULL for a command that has no configuration */
	VEC(struct named_scope) scopes; /* those that select anything */
	struct text out;
	int exit_status;
};

typedef bool report_writer(struct report *report, struct error *err);

/* Each calls the writer under an arena guard, prints what it wrote, and gives the exit status. */
int report_on_plan(const struct options *options, report_writer *writer);
int report_without_plan(const struct options *options, report_writer *writer);

/* A line for a terminal: control characters in it are made visible. */
void report_line(struct report *report, const char *format, ...) printf_like(2, 3);
/* The same, broken between words into indented lines. */
void report_paragraph(struct report *report, int indent, const char *text);
void report_problem(struct report *report, int indent, const struct error *problem);
/* "host", or "process db". */
const char *report_scope_title(struct report *report, const struct named_scope *scope);
const char *report_cpus(struct report *report, const struct cpu_set *cpus);
