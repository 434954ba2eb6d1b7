/* Whether an event or metric is being counted, and if not, why. */
#pragma once

#include "collectors/base/error.h"

enum status {
	STATUS_COUNTING,
	STATUS_UNKNOWN,
	STATUS_UNSUPPORTED,
	STATUS_DENIED,
	STATUS_STARVED,
	STATUS_FAILED,
};

enum backend {
	BACKEND_PERF,
	BACKEND_BPF,
	BACKEND_BPERF
};

struct health {
	enum status status;
	const struct error *cause; /* borrowed; NULL while counting */
};

/* NULL gives STATUS_COUNTING. */
struct health health_of_error(const struct error *cause);
struct health health_starved(void);

const char *status_name(enum status status);
const char *backend_name(enum backend backend);
