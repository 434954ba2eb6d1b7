/* duration_time, user_time and system_time of the host, which come from clocks and procfs. */
#pragma once

#include "collectors/counters/source.h"

/* Its probes are indexed by CPU number. */
struct source *time_source_create(enum counter_kind kind, const struct plan *plan,
				  struct error *err);

/* procfs counts processor time in these. */
uint64_t clock_ticks_to_ns(uint64_t ticks);
