/* One JSON file of the vendor tables, and what its objects mean. */
#pragma once

#include <jansson.h>

#include "collectors/events/tables.h"

/* The result lives in the arena: do not release it with jansson. NULL on a syntax error. */
json_t *table_json_parse(struct arena *arena, const char *text, struct error *err);

/* An object of a table, with the architecture's standard one that it refines, or NULL. */
struct table_object {
	const json_t *own, *standard;
};

/* Each gives NULL if the object is not of that kind. The result shares nothing with the JSON. */
struct table_event *table_json_event(struct arena *arena, struct table_object object);
struct table_metric *table_json_metric(struct arena *arena, struct table_object object);

/* "64Bytes" is 64 and "Bytes"; NULL is 1 and "". */
double table_split_scale(const char *scale_unit, const char **unit);
