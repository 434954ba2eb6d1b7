#include "exporter/web/reply.h"

#include <libdeflate.h>
#include <stdlib.h>

/* The text is so repetitive that higher levels buy little for their time. */
#define GZIP_LEVEL 1

static const char *const gzipped_headers[] = {
	"Content-Encoding",
	"gzip", /* the rest is also the plain text's */
	"Content-Type",
	"text/plain; version=0.0.4; charset=utf-8",
	"Vary",
	"Accept-Encoding",
	NULL,
};
static const char *const *const plain_headers = gzipped_headers + 2;

static struct reply *take_body(struct reply *reply, size_t size, const char *const *headers)
{
	*reply = (struct reply){ .size = size };
	reply->response = MHD_create_response_from_buffer_with_free_callback_cls(size, reply->body,
										 free, reply);
	if (!reply->response) {
		free(reply);
		return NULL;
	}
	bool complete =
		MHD_add_response_header(reply->response, "X-Content-Type-Options", "nosniff");
	for (; complete && *headers; headers += 2)
		complete = MHD_add_response_header(reply->response, headers[0], headers[1]);
	if (complete)
		return reply;
	reply_release(reply);
	return NULL;
}

struct reply *reply_create(const char *body, size_t size, const char *const *headers)
{
	struct reply *reply = malloc(sizeof(*reply) + size);

	if (!reply)
		return NULL;
	if (size)
		memcpy(reply->body, body, size);
	return take_body(reply, size, headers);
}

void reply_release(struct reply *reply)
{
	if (reply)
		MHD_destroy_response(reply->response);
}

static struct reply *create_gzipped(struct exposition_cache *cache, const struct text *text)
{
	if (!cache->compressor && !(cache->compressor = libdeflate_alloc_compressor(GZIP_LEVEL)))
		return NULL;
	size_t room = libdeflate_gzip_compress_bound(cache->compressor, text->length);
	struct reply *reply = malloc(sizeof(*reply) + room);
	if (!reply)
		return NULL;
	size_t size = libdeflate_gzip_compress(cache->compressor, text->data ?: "", text->length,
					       reply->body, room);
	return take_body(realloc(reply, sizeof(*reply) + size) ?: reply, size, gzipped_headers);
}

static void forget_replies(struct exposition_cache *cache)
{
	reply_release(cache->plain);
	reply_release(cache->gzipped);
	cache->plain = cache->gzipped = NULL;
}

struct reply *exposition_cache_get(struct exposition_cache *cache, const struct text *text,
				   uint64_t version, bool gzip)
{
	if (version != cache->version)
		forget_replies(cache);
	cache->version = version;
	if (gzip && !cache->gzipped)
		cache->gzipped = create_gzipped(cache, text);
	if (!gzip && !cache->plain)
		cache->plain = reply_create(text->data, text->length, plain_headers);
	return gzip ? cache->gzipped : cache->plain;
}

void exposition_cache_deinit(struct exposition_cache *cache)
{
	forget_replies(cache);
	libdeflate_free_compressor(cache->compressor);
	*cache = (struct exposition_cache){ 0 };
}
