/* A group while it is being planned. */
#pragma once

#include "collectors/plan/grouping.h"

struct member {
	struct need *need;
	size_t counter; /* its index, once the group is in a set */
};

struct draft {
	const struct pmu *pmu;
	VEC(struct member *) members;
	struct map by_need;
	bool written, weak, pinned, exclusive;
	double coverage;
};

struct member *draft_member(const struct draft *draft, const struct need *need);
/* Does nothing if it is there. */
void draft_add(struct arena *arena, struct draft *draft, struct need *need);
bool draft_take(const struct draft *draft, struct occupancy *occupancy);
/* Appends the group and its counters, with slots and the top-down events first. */
void draft_emit(const struct draft *draft, struct arena *arena, struct counter_set *set);

/* Sets the coverage of every group by playing through the kernel's rotation. */
void drafts_estimate_coverage(const struct grouper *grouper);
