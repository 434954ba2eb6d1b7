#pragma once

#include "exporter/explain_counts.h"

/* What `explain --json` prints. */
void explain_json_write(struct printout *printout, const struct map *counts);
