#include "collectors/base/arena.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define RED_ZONE_BYTES 16
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#define RED_ZONE_BYTES 0
#endif

#define MIN_CHUNK_BYTES ((size_t)16 << 10)

struct arena_chunk {
	struct arena_chunk *next;
	size_t used, size;
	alignas(max_align_t) char data[];
};

struct arena_cleanup {
	struct arena_cleanup *next;
	void (*release)(void *object);
	void *object;
};

struct guard {
	jmp_buf resume;
	struct error *err;
	struct guard *outer;
};

static _Thread_local struct guard *innermost;

bool arena_guard(bool (*work)(void *context, struct error *err), void *context, struct error *err)
{
	struct guard guard = { .err = err, .outer = innermost };

	if (setjmp(guard.resume)) {
		innermost = guard.outer;
		return false;
	}
	innermost = &guard;
	bool done = work(context, err);
	innermost = guard.outer;
	return done;
}

void arena_abandon(const struct error *cause)
{
	if (!innermost) {
		fprintf(stderr, "%s\n", cause->message);
		exit(1);
	}
	*innermost->err = *cause;
	longjmp(innermost->resume, 1);
}

void arena_abandon_no_memory(void)
{
	struct error cause;

	error_no_memory(&cause);
	arena_abandon(&cause);
}

void arena_release(struct arena *arena)
{
	for (struct arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
		cleanup->release(cleanup->object);
	for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}

static struct arena_chunk *add_chunk(struct arena *arena, size_t needed, struct error *err)
{
	size_t size = MIN_CHUNK_BYTES + arena->total_bytes / 4;

	if (size < needed)
		size = needed;
	if (size > ARENA_MAX_BYTES - arena->total_bytes) {
		error_set(err, ERROR_EXHAUSTED, "the configuration needs over %zu MiB of memory",
			  ARENA_MAX_BYTES >> 20);
		return NULL;
	}
	struct arena_chunk *chunk = calloc(1, sizeof(*chunk) + size);
	if (!chunk) {
		error_no_memory(err);
		return NULL;
	}
	chunk->size = size;
	chunk->next = arena->chunks;
	arena->chunks = chunk;
	arena->total_bytes += size;
	ASAN_POISON_MEMORY_REGION(chunk->data, size);
	return chunk;
}

static void *try_allocate(struct arena *arena, size_t size, struct error *err)
{
	size_t padded = (size + RED_ZONE_BYTES + alignof(max_align_t) - 1) & -alignof(max_align_t);
	struct arena_chunk *chunk = arena->chunks;

	if (!chunk || chunk->size - chunk->used < padded)
		chunk = add_chunk(arena, padded, err);
	if (!chunk)
		return NULL;
	void *memory = chunk->data + chunk->used;
	chunk->used += padded;
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return memory;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	struct error err;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > ARENA_MAX_BYTES)
		bytes = ARENA_MAX_BYTES + 1;
	void *memory = try_allocate(arena, bytes, &err);
	if (!memory)
		arena_abandon(&err);
	return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_array(arena, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return string ? arena_copy(arena, string, strlen(string) + 1) : NULL;
}

char *arena_strndup(struct arena *arena, const char *string, size_t length)
{
	length = strnlen(string, length);
	return memcpy(arena_array(arena, length + 1, 1), string, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	char *string = arena_array(arena, size, 1);
	va_start(args, format);
	vsnprintf(string, size, format, args);
	va_end(args);
	return string;
}

void arena_defer(struct arena *arena, void (*release)(void *object), void *object)
{
	struct error err;
	struct arena_cleanup *cleanup = try_allocate(arena, sizeof(*cleanup), &err);

	if (!cleanup) {
		release(object);
		arena_abandon(&err);
	}
	*cleanup = (struct arena_cleanup){ arena->cleanups, release, object };
	arena->cleanups = cleanup;
}

static void release_child(void *child)
{
	arena_release(child);
}

struct arena *arena_child(struct arena *parent)
{
	struct arena *child = arena_new(parent, struct arena, 1);

	arena_defer(parent, release_child, child);
	return child;
}
