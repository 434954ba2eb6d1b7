#include "exporter/web/tls.h"

#include <gnutls/x509.h>

#include "collectors/base/log.h"
#include "collectors/base/text.h"

struct tls {
	gnutls_certificate_credentials_t credentials;
	gnutls_priority_t priorities;
	enum tls_client_auth client_auth;
};

static void release_tls(void *object)
{
	struct tls *tls = object;

	if (tls->credentials)
		gnutls_certificate_free_credentials(tls->credentials);
	if (tls->priorities)
		gnutls_priority_deinit(tls->priorities);
}

static bool succeeded(int result, const char *what, struct error *err)
{
	return result >= 0 ||
	       error_set(err, result == GNUTLS_E_MEMORY_ERROR ? ERROR_EXHAUSTED : ERROR_INVALID,
			 "%s: %s", what, gnutls_strerror(result));
}

static gnutls_datum_t datum_of(const char *text)
{
	return (gnutls_datum_t){ (unsigned char *)text, (unsigned int)strlen(text) };
}

static bool set_priorities(struct arena *arena, const struct tls_request *request, struct tls *tls,
			   struct error *err)
{
	struct text rule = { .arena = arena };
	gnutls_priority_t priorities;

	/* Without RSA key exchange, every session has forward secrecy. */
	text_add(&rule, "NORMAL:-RSA:-VERS-ALL");
	for (int version = request->max_version; version >= (int)request->min_version; version--)
		text_printf(&rule, ":+VERS-TLS1.%d", version - TLS_1_0);
	if (request->prefer_server_ciphers)
		text_add(&rule, ":%SERVER_PRECEDENCE");
	if (!succeeded(gnutls_priority_init(&priorities, text_string(&rule), NULL),
		       "the TLS versions", err))
		return false;
	tls->priorities = priorities;
	return true;
}

static bool trust(struct tls *tls, const char *pem, struct error *err)
{
	gnutls_datum_t authorities = datum_of(pem);
	int count = gnutls_certificate_set_x509_trust_mem(tls->credentials, &authorities,
							  GNUTLS_X509_FMT_PEM);

	return succeeded(count ?: GNUTLS_E_NO_CERTIFICATE_FOUND, "the client CA", err);
}

bool tls_create(struct arena *arena, const struct tls_request *request, struct tls **out,
		struct error *err)
{
	struct tls *tls = *out = arena_new(arena, struct tls, 1);
	gnutls_datum_t cert = datum_of(request->cert), key = datum_of(request->key);
	gnutls_certificate_credentials_t credentials;

	arena_defer(arena, release_tls, tls);
	tls->client_auth = request->client_auth;
	if (!succeeded(gnutls_certificate_allocate_credentials(&credentials), "TLS", err))
		return false;
	tls->credentials = credentials;
	if (!succeeded(gnutls_certificate_set_x509_key_mem(credentials, &cert, &key,
							   GNUTLS_X509_FMT_PEM),
		       "the certificate and key", err))
		return error_hint(err,
				  "they must be a pair, in PEM, with no passphrase on the key");
	return (!request->client_ca || trust(tls, request->client_ca, err)) &&
	       set_priorities(arena, request, tls, err);
}

static bool requires_certificate(const struct tls *tls)
{
	return tls->client_auth == TLS_CLIENT_REQUIRE_ANY ||
	       tls->client_auth == TLS_CLIENT_REQUIRE_AND_VERIFY;
}

bool tls_prepare_session(const struct tls *tls, gnutls_session_t session,
			 gnutls_certificate_verify_function *verify)
{
	if (tls->client_auth != TLS_CLIENT_NONE)
		gnutls_certificate_server_set_request(session, requires_certificate(tls)
								       ? GNUTLS_CERT_REQUIRE
								       : GNUTLS_CERT_REQUEST);
	gnutls_session_set_verify_function(session, verify);
	return gnutls_priority_set(session, tls->priorities) >= 0 &&
	       gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) >= 0;
}

static void log_distrust(unsigned int status)
{
	gnutls_datum_t reason;

	if (gnutls_certificate_verification_status_print(status, GNUTLS_CRT_X509, &reason, 0) < 0)
		return;
	log_debug("refusing a client: %s", (const char *)reason.data);
	gnutls_free(reason.data);
}

bool tls_trusts_client(const struct tls *tls, gnutls_session_t session)
{
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0 };
	unsigned int count = 0, status = 0;

	if (gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) < 0)
		return false;
	if (!gnutls_certificate_get_peers(session, &count) || !count)
		return !requires_certificate(tls);
	if (tls->client_auth < TLS_CLIENT_VERIFY_IF_GIVEN)
		return true;
	if (gnutls_certificate_verify_peers(session, &purpose, 1, &status) < 0)
		return false;
	if (status)
		log_distrust(status);
	return !status;
}
