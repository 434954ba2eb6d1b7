#pragma once

#include "exporter/printout.h"

/* `check --open`: counts for a moment, writes each status, and sets the exit status. */
bool check_trial(struct printout *printout, struct error *err);
