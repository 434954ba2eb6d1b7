/* The bperf backend: follows the leader that everyone who counts this event shares, and becomes
 * that leader if there is none that works. Its probes are indexed by CPU number. */
#pragma once

#include "collectors/counters/source.h"

struct source *bperf_source_create(const struct counter *counter, const struct plan *plan,
				   struct error *err);
/* Whether a source that the above made can serve this plan too. */
bool bperf_source_suits(const struct source *source, const struct counter *counter,
			const struct plan *plan);
