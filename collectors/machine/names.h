/* Names whose letter case does not matter, and maps in an arena that are keyed by them. */
#pragma once

#include "collectors/base/map.h"

char *names_lower(struct arena *arena, const char *name);
void names_put(struct map *map, const char *name, void *value);
void *names_get(const struct map *map, const char *name);
/* Whether a list such as "a;b" holds the name. */
bool names_list_has(const char *list, char separator, const char *name);
