#include "collectors/base/cpu_set.h"

#include <ctype.h>

#include "collectors/base/vec.h"

#define BLANKS " \t\r\n"

static bool take_cpu(const char **cursor, unsigned long *cpu)
{
	char *end;

	*cursor += strspn(*cursor, BLANKS);
	if (!isdigit((unsigned char)**cursor))
		return false;
	*cpu = strtoul(*cursor, &end, 10);
	*cursor = end + strspn(end, BLANKS);
	return true;
}

static bool take_range(const char **cursor, unsigned long *first, unsigned long *last)
{
	if (!take_cpu(cursor, first))
		return false;
	*last = *first;
	if (**cursor == '-') {
		++*cursor;
		if (!take_cpu(cursor, last))
			return false;
	}
	return *first <= *last && (**cursor == ',' || !**cursor);
}

bool cpu_set_parse(struct cpu_set *set, const char *list, struct error *err)
{
	*set = (struct cpu_set){ 0 };
	for (const char *cursor = list + strspn(list, BLANKS); *cursor; cursor += *cursor == ',') {
		unsigned long first, last;

		if (!take_range(&cursor, &first, &last))
			return error_set(err, ERROR_INVALID,
					 "\"%.64s\" is not a CPU list such as 0-3,8", list);
		if (last >= CPU_SET_MAX)
			return error_set(err, ERROR_INVALID, "CPU %lu is past the limit of %d",
					 last, CPU_SET_MAX - 1);
		while (first <= last)
			cpu_set_add(set, (int)first++);
	}
	return true;
}

void cpu_set_print(const struct cpu_set *set, struct text *out)
{
	const char *separator = "";

	cpu_set_for_each(cpu, set) {
		if (!cpu_set_has(set, cpu - 1))
			text_printf(out, "%s%d", separator, cpu);
		else if (!cpu_set_has(set, cpu + 1))
			text_printf(out, "-%d", cpu);
		separator = ",";
	}
}

void cpu_set_add(struct cpu_set *set, int cpu)
{
	set->words[cpu / 64] |= 1ULL << cpu % 64;
}

bool cpu_set_has(const struct cpu_set *set, int cpu)
{
	return cpu >= 0 && cpu < CPU_SET_MAX && set->words[cpu / 64] >> cpu % 64 & 1;
}

int cpu_set_count(const struct cpu_set *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		if (set->words[i]) /* most are empty, and popcount may be a library call */
			count += __builtin_popcountll(set->words[i]);
	return count;
}

bool cpu_set_equal(const struct cpu_set *a, const struct cpu_set *b)
{
	return a == b || !memcmp(a, b, sizeof(*a));
}

void cpu_set_intersect(struct cpu_set *set, const struct cpu_set *with)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] &= with->words[i];
}

void cpu_set_unite(struct cpu_set *set, const struct cpu_set *with)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] |= with->words[i];
}

int cpu_set_next(const struct cpu_set *set, int after)
{
	for (int cpu = after + 1; cpu < CPU_SET_MAX; cpu = (cpu | 63) + 1) {
		uint64_t rest = set->words[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}
