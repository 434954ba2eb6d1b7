/* What the commands that only describe things have in common. They write to memory, so that
 * a failure prints nothing. */
#pragma once

#include "exporter/setup.h"

struct named_scope {
	const char *kind; /* host, cgroup or process */
	const char *name; /* of a process, else NULL */
	const struct planned_scope *scope;
};

struct printout {
	struct arena *arena;
	const struct options *options;
	const struct plan *plan;	/* NULL for a command that has no configuration */
	VEC(struct named_scope) scopes; /* those that select anything */
	struct text out;
	int exit_status;
};

typedef bool printout_writer(struct printout *printout, struct error *err);

/* Each calls the writer under an arena guard, prints what it wrote, and gives the exit status. */
int printout_on_plan(const struct options *options, printout_writer *writer);
int printout_without_plan(const struct options *options, printout_writer *writer);

/* A line for a terminal: control characters in it are made visible. */
void printout_line(struct printout *printout, const char *format, ...) printf_like(2, 3);
/* The same, broken between words into indented lines. */
void printout_paragraph(struct printout *printout, int indent, const char *text);
void printout_problem(struct printout *printout, int indent, const struct error *problem);
/* The machine that the plan is for. */
void printout_heading(struct printout *printout);
/* "host", or "process db". */
const char *printout_scope_title(struct printout *printout, const struct named_scope *scope);
const char *printout_cpus(struct printout *printout, const struct cpu_set *cpus);
