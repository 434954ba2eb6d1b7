/* The extended regular expressions by which the tables name CPUs and PMUs.
 * regcomp() would do, but glibc's leaks when an allocation fails, and a reload must not. */
#pragma once

#include <stdbool.h>

/* Whether it matches all of the id, in any letter case. An id of over 127 bytes matches nothing. */
bool id_pattern_matches(const char *pattern, const char *id);
