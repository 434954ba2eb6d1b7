#include "collectors/plan/levels.h"

#include <sys/param.h>

int level_count_units(struct planner *planner, enum aggregate level, const struct cpu_set *cpus)
{
	const uintptr_t key[] = { (uintptr_t)cpus, level };
	int *count = map_get(&planner->levels, key, sizeof(key));

	if (!count) {
		count = arena_new(planner->scratch, int, 1);
		*count = topology_count_units(&planner->plan->topology, level, cpus);
		map_put(&planner->levels, arena_copy(planner->scratch, key, sizeof(key)),
			sizeof(key), count);
	}
	return *count;
}

static int count_all_units(struct planner *planner, enum aggregate level)
{
	return level_count_units(planner, level, &planner->plan->topology.online);
}

static bool covers(struct planner *planner, enum aggregate level, const domain_vec *domains)
{
	vec_for_each(domain, domains)
		if (level_count_units(planner, level, *domain) < count_all_units(planner, level))
			return false;
	return true;
}

enum aggregate level_within(struct planner *planner, enum aggregate wanted,
			    const domain_vec *domains)
{
	enum aggregate level = MIN(wanted, AGGREGATE_CPU);

	if (covers(planner, level, domains))
		return level;
	enum aggregate best = AGGREGATE_SYSTEM;
	for (enum aggregate other = AGGREGATE_SOCKET; other < level; other++)
		if (covers(planner, other, domains) &&
		    (best == AGGREGATE_SYSTEM ||
		     count_all_units(planner, other) > count_all_units(planner, best)))
			best = other;
	return best;
}
