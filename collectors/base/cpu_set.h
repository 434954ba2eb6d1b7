/* A set of CPU numbers, and the kernel's list syntax for one: "0-3,8". */
#pragma once

#include <stdint.h>

#include "collectors/base/text.h"

#define CPU_SET_MAX 8192

struct cpu_set {
	uint64_t words[CPU_SET_MAX / 64];
};

bool cpu_set_parse(struct cpu_set *set, const char *list, struct error *err);
void cpu_set_print(const struct cpu_set *set, struct text *out);

void cpu_set_add(struct cpu_set *set, int cpu);
bool cpu_set_has(const struct cpu_set *set, int cpu);
int cpu_set_count(const struct cpu_set *set);
bool cpu_set_equal(const struct cpu_set *a, const struct cpu_set *b);
void cpu_set_intersect(struct cpu_set *set, const struct cpu_set *with);
void cpu_set_unite(struct cpu_set *set, const struct cpu_set *with);

/* The lowest member above `after`, or -1. */
int cpu_set_next(const struct cpu_set *set, int after);
#define cpu_set_for_each(cpu, set)                                                                 \
	for (int cpu = cpu_set_next(set, -1); cpu >= 0; cpu = cpu_set_next(set, cpu))
