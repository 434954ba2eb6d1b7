/* The listening socket. */
#pragma once

#include <netdb.h>

#include "collectors/base/error.h"

struct listener {
	int fd;
	char address[NI_MAXHOST + NI_MAXSERV + 3]; /* HOST:PORT as bound */
};

/* `address` is [HOST]:PORT. With no host it takes IPv4 and IPv6, or whichever the kernel has. */
bool listener_open(const char *address, struct listener *out, struct error *err);
