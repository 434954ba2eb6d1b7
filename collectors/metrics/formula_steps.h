/* The inside of a bound formula, for the code that builds or translates one. */
#pragma once

#include "collectors/base/vec.h"
#include "collectors/metrics/expr.h"
#include "collectors/metrics/formula.h"

enum topology_literal {
	LITERAL_PACKAGES,
	LITERAL_DIES,
	LITERAL_CORES,
	LITERAL_CPUS,
	LITERAL_CPUS_ONLINE,
};

struct formula_step {
	enum expr_op op;
	uint32_t args[3]; /* earlier steps; or in the first, an input or a topology literal */
	double number;
};

/* Each step occurs once however often it is used, and the last one is the result. */
struct formula {
	VEC(struct formula_step) steps;
};

const struct formula *formula_copy(struct arena *arena, const struct formula *formula);
double formula_operate(enum expr_op op, const double args[3]);
int formula_topology_value(enum topology_literal literal, const struct topology_counts *unit);
