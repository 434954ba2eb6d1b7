/* Responses that own a copy of their text, so that a slow client keeps its version of it. */
#pragma once

#include <microhttpd.h>

#include "collectors/base/text.h"

/* Lives until the last holder of its response lets go. */
struct reply {
	struct MHD_Response *response;
	uint64_t last_tally; /* for clients.c, to count a shared reply once */
	size_t size;
	char body[];
};

/* `headers` is names and values in turn, then NULL. Each gives NULL when out of memory. */
struct reply *reply_create(const char *body, size_t size, const char *const *headers);
void reply_release(struct reply *reply);

/* The exposition in each coding, made at most once for each version. Zeroed is empty. */
struct exposition_cache {
	uint64_t version;
	struct reply *plain, *gzipped;
	struct libdeflate_compressor *compressor;
};

/* Borrowed until the next call; NULL when out of memory. */
struct reply *exposition_cache_get(struct exposition_cache *cache, const struct text *text,
				   uint64_t version, bool gzip);
void exposition_cache_deinit(struct exposition_cache *cache);
