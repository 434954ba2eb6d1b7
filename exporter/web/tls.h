/* A certificate, and the rules for a client's. Each session gets them from here rather than from
 * libmicrohttpd, which verifies no client and cannot change its certificate. */
#pragma once

#include <gnutls/gnutls.h>

#include "collectors/base/arena.h"

enum tls_version {
	TLS_1_0,
	TLS_1_1,
	TLS_1_2,
	TLS_1_3
};

enum tls_client_auth {
	TLS_CLIENT_NONE,
	TLS_CLIENT_REQUEST,
	TLS_CLIENT_REQUIRE_ANY,
	TLS_CLIENT_VERIFY_IF_GIVEN,
	TLS_CLIENT_REQUIRE_AND_VERIFY,
};

struct tls_request {
	const char *cert, *key, *client_ca; /* PEM; the last may be NULL */
	enum tls_client_auth client_auth;
	enum tls_version min_version, max_version;
	bool prefer_server_ciphers;
};

struct tls;

/* Lives in the arena, which must outlive its sessions. Call under an arena guard. */
bool tls_create(struct arena *arena, const struct tls_request *request, struct tls **out,
		struct error *err);
/* Before the handshake. `verify` is called during it, and should ask tls_trusts_client(). */
bool tls_prepare_session(const struct tls *tls, gnutls_session_t session,
			 gnutls_certificate_verify_function *verify);
/* Also for an established session, which then belongs to this `tls`. */
bool tls_trusts_client(const struct tls *tls, gnutls_session_t session);
