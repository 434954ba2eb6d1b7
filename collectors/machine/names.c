#include "collectors/machine/names.h"

#include <ctype.h>
#include <string.h>

/* Longer names keep their case, so that a look-up needs no allocation. */
#define MAX_FOLDED 512

static void fold(char *name)
{
	for (; *name; name++)
		*name = (char)tolower((unsigned char)*name);
}

char *names_lower(struct arena *arena, const char *name)
{
	char *lower = arena_strdup(arena, name);

	fold(lower);
	return lower;
}

void names_put(struct map *map, const char *name, void *value)
{
	map_put_string(map, strlen(name) < MAX_FOLDED ? names_lower(map->arena, name) : name,
		       value);
}

void *names_get(const struct map *map, const char *name)
{
	size_t length = strlen(name);
	char lower[MAX_FOLDED];

	if (length >= MAX_FOLDED)
		return map_get(map, name, length);
	fold(memcpy(lower, name, length + 1));
	return map_get(map, lower, length);
}

bool names_list_has(const char *list, char separator, const char *name)
{
	size_t length = strlen(name);

	while (list && *list) {
		const char *end = strchrnul(list, separator);

		if ((size_t)(end - list) == length && !strncasecmp(list, name, length))
			return true;
		list = end + (*end != '\0');
	}
	return false;
}
