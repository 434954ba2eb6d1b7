/* Runs a parser's properties on a fuzzer's input, with one made-up machine for the whole run. */
#pragma once

#include "tests/unit/parser_properties.h"

static struct arena machine_arena;

static inline void remove_machine(void)
{
	arena_release(&machine_arena);
}

static inline int fuzz_text(const uint8_t *data, size_t size,
			    bool (*check)(const char *text, const struct machine_paths *machine))
{
	static struct machine_paths machine;
	char *text = strndup((const char *)data, size);

	if (!machine.sysfs) {
		machine = fake_machine_create(&machine_arena);
		atexit(remove_machine);
	}
	check(text, &machine);
	free(text);
	return 0;
}
