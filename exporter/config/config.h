/* From YAML and flags to a request. Call these under an arena guard. */
#pragma once

#include "collectors/plan/request.h"
#include "exporter/options.h"

/* A configuration file as it was read, so that it can be planned again without the file. */
struct config_text {
	const char *name;
	const char *data;
	size_t size;
};

/* Reads --config.file, or gives the embedded default. */
bool config_read(struct arena *arena, const struct options *options, struct config_text *out,
		 struct error *err);
/* Parses it, and applies -e and -M. */
bool config_parse(struct arena *arena, const struct config_text *text,
		  const struct options *options, struct request *out, struct error *err);
