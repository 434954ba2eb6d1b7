#include "collectors/counters/health.h"

#include <stddef.h>

struct health health_of_error(const struct error *cause)
{
	if (!cause)
		return (struct health){ STATUS_COUNTING, NULL };
	switch (cause->kind) {
	case ERROR_UNKNOWN:
		return (struct health){ STATUS_UNKNOWN, cause };
	case ERROR_UNSUPPORTED:
		return (struct health){ STATUS_UNSUPPORTED, cause };
	case ERROR_DENIED:
		return (struct health){ STATUS_DENIED, cause };
	default:
		return (struct health){ STATUS_FAILED, cause };
	}
}

struct health health_starved(void)
{
	static const struct error cause = {
		.message = "it is open, but the kernel gives it no hardware counter",
		.hint = "make its group smaller or weak ({...}:W), stop whatever pins counters, or "
			"free the NMI watchdog's with sysctl kernel.nmi_watchdog=0",
	};

	return (struct health){ STATUS_STARVED, &cause };
}

const char *status_name(enum status status)
{
	static const char *const names[] = { "counting", "unknown", "unsupported",
					     "denied",	 "starved", "failed" };

	return names[status];
}

const char *backend_name(enum backend backend)
{
	static const char *const names[] = { "perf", "bpf", "bperf" };

	return names[backend];
}
