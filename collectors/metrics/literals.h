/* The #literals of formulas. */
#pragma once

#include "collectors/machine/machine.h"
#include "collectors/metrics/formula_steps.h"

/* Gives a number, or a step that is evaluated for each aggregation unit. Fails with ERROR_INVALID
 * if there is no such literal, and with ERROR_UNSUPPORTED if it has no value on this machine. */
bool literal_bind(const struct machine *machine, const struct pmu *core, bool core_wide,
		  const char *name, struct formula_step *out, struct error *err);
