/* "Did you mean": the nearest of the names offered, ignoring letter case. */
#pragma once

#include <stddef.h>

/* Start with { .wanted = name }. */
struct suggestion {
	const char *wanted;
	const char *nearest; /* borrowed; NULL while nothing is near */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
