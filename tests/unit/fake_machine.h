/* A made-up machine in a temporary folder, and plans for it. */
#pragma once

#include "collectors/plan/plan.h"

/* Two sockets of two cores with two threads each: CPUs 0-3 and 4-7. It has a core PMU, six memory
 * controllers, two tracepoints and a small table. The folder goes with the arena. */
struct machine_paths fake_machine_create(struct arena *arena);
/* Writes a file below its sysfs. */
void fake_machine_write(const struct machine_paths *paths, const char *file, const char *content);

/* Plans for what -e and -M would select, under a guard. Any of the three texts may be NULL. */
bool fake_machine_plan(struct arena *arena, const struct machine_paths *paths, const char *events,
		       const char *metric, const char *expr, struct plan *out, struct error *err);
