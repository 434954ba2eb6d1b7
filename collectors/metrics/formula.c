#include <math.h>

#include "collectors/metrics/formula_steps.h"

const struct formula *formula_copy(struct arena *arena, const struct formula *formula)
{
	struct formula *copy = arena_new(arena, struct formula, 1);

	copy->steps.count = copy->steps.capacity = formula->steps.count;
	copy->steps.items = arena_copy(arena, formula->steps.items,
				       formula->steps.count * sizeof(struct formula_step));
	return copy;
}

static double logic(enum expr_op op, double a, double b)
{
	if (op == EXPR_OR && (islessgreater(a, 0) || islessgreater(b, 0)))
		return 1;
	if (op == EXPR_AND && (a == 0 || b == 0))
		return 0;
	if (isnan(a) || isnan(b))
		return NAN;
	if (op == EXPR_LESS || op == EXPR_GREATER)
		return op == EXPR_LESS ? a < b : a > b;
	return op == EXPR_XOR ? (a == 0) != (b == 0) : op == EXPR_AND;
}

double formula_operate(enum expr_op op, const double args[3])
{
	double a = args[0], b = args[1];

	switch (op) {
	case EXPR_NEGATE:
		return -a;
	case EXPR_ADD:
		return a + b;
	case EXPR_SUBTRACT:
		return a - b;
	case EXPR_MULTIPLY:
		return a * b;
	case EXPR_DIVIDE:
		return b == 0 ? NAN : a / b;
	case EXPR_MODULO:
		return fmod(trunc(a), trunc(b));
	case EXPR_MIN:
		return a < b ? a : b;
	case EXPR_MAX:
		return a > b ? a : b;
	case EXPR_RATIO:
		return b == 0 ? 0 : a / b;
	case EXPR_CHOICE:
		return b != 0 ? a : args[2];
	default:
		return logic(op, a, b);
	}
}

int formula_topology_value(enum topology_literal literal, const struct topology_counts *unit)
{
	const int values[] = {
		[LITERAL_PACKAGES] = unit->packages,
		[LITERAL_DIES] = unit->dies,
		[LITERAL_CORES] = unit->cores,
		[LITERAL_CPUS] = unit->cpus,
		[LITERAL_CPUS_ONLINE] = unit->cpus_online,
	};

	return values[literal];
}

double formula_evaluate(const struct formula *formula, const double *inputs,
			const struct topology_counts *unit)
{
	double values[formula->steps.count + 1], result = NAN;

	for (size_t i = 0; i < formula->steps.count; i++) {
		const struct formula_step *step = &formula->steps.items[i];
		double args[3] = { 0 };

		for (int arg = 0; arg < expr_arity(step->op); arg++)
			args[arg] = values[step->args[arg]];
		if (step->op == EXPR_NUMBER)
			result = step->number;
		else if (step->op == EXPR_INPUT)
			result = inputs[step->args[0]];
		else if (step->op == EXPR_TOPOLOGY)
			result = formula_topology_value(step->args[0], unit);
		else
			result = formula_operate(step->op, args);
		values[i] = result;
	}
	return isfinite(result) ? result : NAN;
}
