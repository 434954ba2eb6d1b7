#include "exporter/web/encoding.h"

#include <stdlib.h>
#include <string.h>

#define UNLISTED (-1.0)

struct weights {
	double gzip, identity, others;
};

static bool is_named(const char *token, size_t length, const char *name)
{
	return strlen(name) == length && !strncasecmp(token, name, length);
}

static double weight_in(const char *parameters)
{
	parameters += strspn(parameters, "; \t");
	return strncasecmp(parameters, "q=", 2) ? 1 : strtod(parameters + 2, NULL);
}

static enum MHD_Result weigh_header(void *context, enum MHD_ValueKind kind __attribute__((unused)),
				    const char *name, const char *list)
{
	struct weights *weights = context;

	if (strcasecmp(name, MHD_HTTP_HEADER_ACCEPT_ENCODING) != 0 || !list)
		return MHD_YES;
	for (; *(list += strspn(list, ", \t")); list += strcspn(list, ",")) {
		size_t length = strcspn(list, ",; \t");

		if (is_named(list, length, "gzip") || is_named(list, length, "x-gzip"))
			weights->gzip = weight_in(list + length);
		else if (is_named(list, length, "identity"))
			weights->identity = weight_in(list + length);
		else if (is_named(list, length, "*"))
			weights->others = weight_in(list + length);
	}
	return MHD_YES;
}

bool encoding_prefers_gzip(struct MHD_Connection *connection)
{
	struct weights weights = { UNLISTED, UNLISTED, UNLISTED };

	MHD_get_connection_values(connection, MHD_HEADER_KIND, weigh_header, &weights);
	double gzip = weights.gzip == UNLISTED ? weights.others : weights.gzip;
	return gzip > 0 && gzip >= weights.identity;
}
