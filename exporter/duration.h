/* Lengths of time as people write them: 15s, 100ms, 1m30s, or a bare number of seconds. */
#pragma once

#include <stdint.h>

#include "collectors/base/error.h"

bool duration_parse(const char *written, uint64_t *ns, struct error *err);
