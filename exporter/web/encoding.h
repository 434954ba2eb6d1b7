/* Content negotiation (RFC 9110, 12.5.3). */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

/* Whether the request's Accept-Encoding takes gzip, and does not rank identity above it. */
bool encoding_prefers_gzip(struct MHD_Connection *connection);
