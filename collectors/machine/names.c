#include "collectors/machine/names.h"

#include <ctype.h>
#include <errno.h>
#include <regex.h>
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

bool names_match_regex(const char *pattern, const char *text)
{
	regmatch_t match = { 0 };
	regex_t compiled;

	errno = 0;
	int status = regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE);
	if (!status) {
		status = regexec(&compiled, text, 1, &match, 0);
		regfree(&compiled);
	}
	/* regexec() reports a lack of memory as a mismatch. */
	if (status == REG_ESPACE || (status && errno == ENOMEM))
		arena_abandon_no_memory();
	return !status && match.rm_so == 0 && !text[match.rm_eo];
}
