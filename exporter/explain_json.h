#pragma once

#include "exporter/explain_counts.h"

/* What `explain --json` prints. */
void explain_json_write(struct report *report, const struct map *counts);
