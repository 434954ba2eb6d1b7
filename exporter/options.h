/* The command line. */
#pragma once

#include <stdint.h>

#include "collectors/base/log.h"
#include "collectors/base/vec.h"
#include "collectors/machine/paths.h"

enum exit_status {
	EXIT_OK,
	EXIT_FAILED,
	EXIT_USAGE
};

enum output_format {
	FORMAT_TABLE,
	FORMAT_PROMETHEUS,
	FORMAT_SAMPLES
};

struct web_options {
	const char *listen_address, *telemetry_path;
	const char *config_file; /* or NULL */
};

struct options {
	const char *config_file;    /* or NULL */
	string_vec events, metrics; /* -e and -M */
	struct web_options web;
	struct machine_paths paths;
	enum log_level log_level;
	enum log_format log_format;
	/* once */
	uint64_t duration_ns;
	enum output_format format;
	bool all_cpus;
	char **command; /* NULL, or what follows "--" */
	/* check */
	bool open;
	/* list */
	const char *pattern; /* or NULL */
	/* explain */
	bool json;
	string_vec counts; /* EVENT=N, as written */
};
