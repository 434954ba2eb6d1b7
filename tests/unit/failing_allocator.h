/* Makes one of our own allocations fail, on this thread alone, which failing_malloc.h cannot.
 * A test that includes it is listed in mk/fault-injection.mk. */
#pragma once

#include <errno.h>
#include <stddef.h>

/* So many more succeed before one fails. Negative: none fails. */
static _Thread_local long allocations_left = -1;

#define FAILING(name, parameters, arguments)                                                       \
	void *__real_##name parameters;                                                            \
	void *__wrap_##name parameters                                                             \
	{                                                                                          \
		if (allocations_left < 0 || allocations_left--)                                    \
			return __real_##name arguments;                                            \
		errno = ENOMEM;                                                                    \
		return NULL;                                                                       \
	}
FAILING(malloc, (size_t size), (size))
FAILING(calloc, (size_t count, size_t size), (count, size))
FAILING(realloc, (void *block, size_t size), (block, size))
FAILING(reallocarray, (void *block, size_t count, size_t size), (block, count, size))
