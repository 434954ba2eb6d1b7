/* A metric's formula, bound to one machine and ready to be evaluated. */
#pragma once

#include "collectors/machine/topology.h"

struct formula;

/* `inputs` holds a per-second rate for each input of the metric. NaN means "no value".
 * Does not allocate. */
double formula_evaluate(const struct formula *formula, const double *inputs,
			const struct topology_counts *unit);
