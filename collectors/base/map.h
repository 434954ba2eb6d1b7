/* A hash map from byte strings to pointers. It borrows its keys. */
#pragma once

#include <stdint.h>

#include "collectors/base/arena.h"

struct map_entry {
	const void *key; /* NULL: vacant */
	uint32_t key_size, hash;
	void *value;
};

/* Zeroed is empty and on the heap; set `arena` to keep it there instead. */
struct map {
	struct arena *arena;
	struct map_entry *entries;
	size_t count, capacity;
};

void map_deinit(struct map *map);

uint32_t map_hash(const void *key, size_t size);
void *map_get(const struct map *map, const void *key, size_t key_size);
/* Adds or replaces. False when a map on the heap cannot grow. */
bool map_put(struct map *map, const void *key, size_t key_size, void *value);
/* Moves other entries, so it must not be called from map_for_each. */
void map_remove(struct map *map, const void *key, size_t key_size);

/* Removes the entries for which take() is true. It may free their keys and values, and may be
 * asked twice about one that it keeps. */
void map_remove_if(struct map *map, bool (*take)(void *value, void *context), void *context);

void *map_get_string(const struct map *map, const char *key);
bool map_put_string(struct map *map, const char *key, void *value);

struct map_entry *map_next(const struct map *map, const struct map_entry *after);
#define map_for_each(entry, map)                                                                   \
	for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
