/* Growable arrays in an arena. Growth moves the items: hold indices, not pointers. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "collectors/base/arena.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed is empty. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		typeof(type) *items;                                                               \
		size_t count, capacity;                                                            \
	}

typedef VEC(const char *) string_vec;
typedef VEC(size_t) index_vec;

static inline void *vec_make_room(struct arena *arena, void *items, size_t count, size_t *capacity,
				  size_t item_size)
{
	if (items && count < *capacity)
		return items;
	size_t grown_capacity = count ? 2 * count : 2;
	void *grown = arena_array(arena, grown_capacity, item_size);
	*capacity = grown_capacity;
	return items ? memcpy(grown, items, count * item_size) : grown;
}

/* Appends a value and gives its address. */
#define vec_push(arena, vec, ...)                                                                  \
	({                                                                                         \
		typeof(*(vec)->items) pushed_ = (__VA_ARGS__);                                     \
		typeof(vec) into_ = (vec);                                                         \
		into_->items = vec_make_room(arena, into_->items, into_->count, &into_->capacity,  \
					     sizeof(typeof(pushed_)));                             \
		into_->items[into_->count] = pushed_;                                              \
		&into_->items[into_->count++];                                                     \
	})

/* `item` points at each element in turn. */
#define vec_for_each(item, vec)                                                                    \
	for (typeof(*(vec)->items) *item = (vec)->items;                                           \
	     item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(typeof(*(vec)->items)), compare)  \
		      : (void)0)

static inline int string_vec_compare(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}
