/* Keeps a configuration counting: holds its plan and collector, and replaces them together when
 * the file or the machine changes. A replacement that fails leaves the old ones at work. */
#pragma once

#include <poll.h>

#include "collectors/collector.h"
#include "exporter/exposition.h"
#include "exporter/setup.h"

struct engine {
	const struct options *options;
	bool single_window;
	struct setup *setup;
	struct collector *collector;
	struct exposition *exposition;
	uint64_t machine_stamp;
	uint64_t looked_version, looked_ns; /* the last look at the machine */
	uint64_t retry_due_ns, retry_pause_ns;
	bool last_plan_failed;
};

void engine_init(struct engine *engine, const struct options *options, bool single_window);
void engine_deinit(struct engine *engine);

/* Opens the first plan, and takes the setup even on failure. Call engine_start() next. */
bool engine_open(struct engine *engine, struct setup *setup, struct error *err);
void engine_start(struct engine *engine);
/* Reads the configuration file again. */
bool engine_reload(struct engine *engine, struct error *err);

/* Waits until the deadline, one of the caller's descriptors or the collector's work is due, and
 * does that work. `fds` has room for one more than `count`. */
void engine_wait(struct engine *engine, struct pollfd *fds, size_t count, uint64_t deadline_ns);
