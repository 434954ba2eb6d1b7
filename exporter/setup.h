/* One configuration, from its text to its plan, with the memory that holds it all. */
#pragma once

#include "collectors/plan/plan.h"
#include "exporter/config/config.h"

struct setup {
	struct arena arena;
	struct config_text text;
	struct request request;
	struct plan plan;
};

/* Reads the configuration, unless `text` already holds it. NULL on failure. With `once -- CMD`
 * and no -a, the top-level selection becomes the request's last process. */
struct setup *setup_create(const struct options *options, const struct config_text *text,
			   struct error *err);
void setup_destroy(struct setup *setup);

/* For commands that run once: logs why it fails, which an unknown name also makes it do, and
 * then sets *exit_status. */
struct setup *setup_create_strict(const struct options *options, int *exit_status);

/* Shows `tell` each problem of the plan, with its origin, and counts those that it accepts. */
typedef bool problem_teller(const struct error *problem);
int setup_tell_problems(const struct plan *plan, problem_teller *tell);

/* Logs the error, and gives the exit status that it calls for. */
int exit_with_error(const struct error *err);
