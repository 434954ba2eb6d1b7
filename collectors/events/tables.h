/* The vendor tables of one machine: perf's pmu-events JSON, read when it is first needed. */
#pragma once

#include "collectors/machine/machine.h"

struct table_event {
	const char *name; /* in lower case */
	const char *terms;
	const char *pmu;	 /* a family, or NULL for the core PMUs */
	const char *compat;	 /* a pattern for the PMU's identifier, or NULL */
	const char *description; /* or NULL */
	const char *unit;
	double scale;
	uint32_t counters; /* the general counters that can take it; 0 if the table does not say */
	bool per_pkg, deprecated;
	struct table_event *next; /* with the same name */
};

/* Strings other than the name, formula and unit may be NULL. */
struct table_metric {
	const char *name, *expr, *unit;
	double scale;
	const char *description, *threshold, *constraint;
	const char *groups, *ungrouped_in; /* lists with semicolons */
	const char *pmu, *compat;
	bool per_chip;
};

/* Start with { .machine = machine }. */
struct tables {
	const struct machine *machine;
	bool loaded;
	const char *name;	 /* the CPU's folder, or NULL if there is none */
	struct error absence;	 /* why there is none */
	VEC(struct error) notes; /* the absence, and files that could not be read */
	struct map events;	 /* the first of each name */
	VEC(const struct table_event *) event_list;
	VEC(const struct table_metric *) metrics;
	struct map group_descriptions; /* see names.h */
};

/* Does nothing the second time. */
void tables_load(struct tables *tables);
/* The first entry with that name, in any letter case and for any PMU. Loads the tables. */
const struct table_event *tables_find_event(struct tables *tables, const char *name);
bool table_event_is_for(const struct table_event *event, const struct pmu *pmu);
