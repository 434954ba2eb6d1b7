/* Sampling: turns the samples of the plan's entries into bounded totals by symbol.
 * Called from the collecting thread only; symbol files are read on a thread of its own. */
#pragma once

#include "collectors/counters/health.h"
#include "collectors/plan/plan.h"

struct sampler;

struct sampled_event {
	const char *label;
	struct health health;
	uint64_t enabled_ns, running_ns;
};

/* Prepares to replace `previous`, which may be NULL and is left working. An entry that cannot be
 * sampled gets a status; only a bad request or ERROR_EXHAUSTED fails. Borrows the plan. */
bool sampler_create(const struct plan *plan, struct sampler *previous, struct sampler **out,
		    struct error *err);
/* Starts, with the totals of `previous`, which can then only be destroyed. Cannot fail. */
void sampler_start(struct sampler *sampler, struct sampler *previous);
void sampler_destroy(struct sampler *sampler);

/* Brings the totals up to date, without waiting for any file. Overwriting rings are read only
 * when `closes_window`. False if a ring has died (hotplug) and the sampler should be replaced. */
bool sampler_read(struct sampler *sampler, bool closes_window);
/* The last reading of a run: waits, for a bounded time, for outstanding symbols. */
void sampler_finish(struct sampler *sampler);

/* One for each entry of the plan. */
const struct sampled_event *sampler_event(const struct sampler *sampler, size_t entry);
