#include "exporter/web/gate.h"

#include <gnutls/crypto.h>
#include <sys/epoll.h>
#include <sys/random.h>

#include "collectors/base/cleanup.h"
#include "collectors/base/clock.h"
#include "collectors/base/log.h"
#include "exporter/web/verifier.h"
#include "exporter/web/web_config.h"

#define POLL_NS NS_PER_SECOND

enum wait {
	WAIT_NONE,
	WAIT_HANDSHAKE,
	WAIT_PASSWORD
};

struct visit {
	struct password_check check; /* first, so that a check leads back to its visit */
	struct credentials_digest digest;
	bool checked; /* the request in hand has been through the verifier */
	struct gate *gate;
	struct web_config *config;
	struct MHD_Connection *connection;
	gnutls_session_t session; /* or NULL */
	int fd;
	bool has_requested;
	enum wait wait;
	LIST_ENTRY(visit) link;
};

struct gate {
	const char *path;
	struct web_config *config;
	struct web_config_sources sources;
	uint64_t due_ns;
	bool retry_update;
	struct verifier *verifier;
	uint8_t digest_key[32];
	int epoll_fd;
	LIST_HEAD(, visit) waiting;
};

bool gate_create(const char *path, struct gate **out, struct error *err)
{
	struct gate *gate = *out = calloc(1, sizeof(*gate));

	if (!gate)
		return error_no_memory(err);
	gate->path = path;
	gate->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (gate->epoll_fd < 0 || getrandom(gate->digest_key, sizeof(gate->digest_key), 0) < 0)
		return error_from_errno(err, errno, "set up %s", path);
	gate->config = web_config_load(path, &gate->sources, err);
	gate->due_ns = clock_now_ns() + POLL_NS;
	if (!gate->config || !verifier_create(&gate->verifier, err))
		return false;
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = gate };
	return !epoll_ctl(gate->epoll_fd, EPOLL_CTL_ADD, verifier_fd(gate->verifier), &event) ||
	       error_from_errno(err, errno, "set up %s", path);
}

/* The socket's hang-up also ends the wait, and that is how a dropped client gets closed. */
static bool suspend(struct visit *visit, enum wait wait)
{
	struct epoll_event event = { .events =
					     EPOLLONESHOT | (wait == WAIT_HANDSHAKE ? EPOLLIN : 0),
				     .data.ptr = visit };

	if (epoll_ctl(visit->gate->epoll_fd, EPOLL_CTL_ADD, visit->fd, &event) < 0)
		return false;
	visit->wait = wait;
	LIST_INSERT_HEAD(&visit->gate->waiting, visit, link);
	MHD_suspend_connection(visit->connection);
	return true;
}

static void forget_password(struct visit *visit)
{
	char *password = (char *)visit->check.password;

	if (password)
		explicit_bzero(password, strlen(password));
	MHD_free(password);
	MHD_free((char *)visit->check.name);
	visit->check.name = visit->check.password = NULL;
}

static void resume(struct visit *visit)
{
	epoll_ctl(visit->gate->epoll_fd, EPOLL_CTL_DEL, visit->fd, NULL);
	visit->checked = visit->wait == WAIT_PASSWORD;
	visit->wait = WAIT_NONE;
	LIST_REMOVE(visit, link);
	forget_password(visit);
	MHD_resume_connection(visit->connection);
}

void gate_stop(struct gate *gate)
{
	verifier_destroy(gate->verifier);
	gate->verifier = NULL;
	while (!LIST_EMPTY(&gate->waiting))
		resume(LIST_FIRST(&gate->waiting));
}

void gate_destroy(struct gate *gate)
{
	if (!gate)
		return;
	gate_stop(gate);
	web_config_release(gate->config);
	web_config_sources_deinit(&gate->sources);
	close_fd(&gate->epoll_fd);
	free(gate);
}

bool gate_uses_tls(const struct gate *gate)
{
	return gate->config->tls;
}

bool gate_uses_passwords(const struct gate *gate)
{
	return gate->config->users.count;
}

int gate_fd(const struct gate *gate)
{
	return gate->epoll_fd;
}

uint64_t gate_due_ns(const struct gate *gate)
{
	return gate->due_ns;
}

static bool can_replace(const struct gate *gate, const struct web_config *config, struct error *err)
{
	if (config->empty)
		return error_set(err, ERROR_INVALID, "%s is empty", gate->path);
	return !config->tls == !gate->config->tls ||
	       error_set(err, ERROR_INVALID, "turning TLS on or off needs a restart");
}

static void update_config(struct gate *gate)
{
	struct error err;
	struct web_config *config = web_config_load(gate->path, &gate->sources, &err);

	gate->retry_update = !config && err.kind == ERROR_EXHAUSTED;
	if (!config || !can_replace(gate, config, &err)) {
		log_error(&err, "web settings not updated; the old ones stay in force");
		web_config_release(config);
		return;
	}
	/* Or a new certificate would send every scraper back behind a flood of wrong passwords. */
	users_inherit(&config->users, &gate->config->users);
	web_config_release(gate->config);
	gate->config = config;
	log_info("web settings updated");
}

static void end_wait(struct gate *gate, struct visit *visit)
{
	if (visit->wait == WAIT_HANDSHAKE ||
	    (visit->wait == WAIT_PASSWORD && verifier_cancel(gate->verifier, &visit->check)))
		resume(visit);
}

static void finish_check(struct gate *gate)
{
	struct visit *checked = (struct visit *)verifier_collect(gate->verifier);

	if (!checked)
		return;
	resume(checked);
	if (checked->check.user) {
		users_remember(checked->check.user, &checked->digest);
		/* Those who wait with the same credentials need no check of their own. */
		for (struct visit *visit = LIST_FIRST(&gate->waiting), *next; visit; visit = next) {
			next = LIST_NEXT(visit, link);
			if (visit->wait == WAIT_PASSWORD &&
			    users_recall(&visit->config->users, &visit->digest))
				end_wait(gate, visit);
		}
	}
	verifier_proceed(gate->verifier);
}

void gate_run(struct gate *gate, uint64_t now_ns)
{
	struct epoll_event events[64];
	int count = epoll_wait(gate->epoll_fd, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.ptr == gate)
			finish_check(gate);
		else if (events[i].data.ptr)
			end_wait(gate, events[i].data.ptr);
	}
	if (now_ns < gate->due_ns)
		return;
	if (web_config_sources_changed(&gate->sources, now_ns) || gate->retry_update)
		update_config(gate);
	gate->due_ns = clock_now_ns() + POLL_NS;
}

/* libmicrohttpd 0.9.75 forgets that a handshake ran out of input, and would retry it in a busy
 * loop for as long as the peer is silent. */
static ssize_t receive(gnutls_transport_ptr_t context, void *buffer, size_t size)
{
	struct visit *visit = context;
	ssize_t received = visit->wait ? -1 : recv(visit->fd, buffer, size, 0);

	if (visit->wait)
		errno = EAGAIN;
	else if (received < 0 && errno == EAGAIN && !visit->has_requested)
		errno = suspend(visit, WAIT_HANDSHAKE) ? EAGAIN : ENOMEM;
	return received;
}

static int verify_client(gnutls_session_t session)
{
	const struct visit *visit = gnutls_transport_get_ptr(session);

	if (tls_trusts_client(visit->config->tls, session))
		return 0;
	gnutls_alert_send(session, GNUTLS_AL_FATAL, GNUTLS_A_BAD_CERTIFICATE);
	return GNUTLS_E_CERTIFICATE_ERROR;
}

static bool start_tls(struct visit *visit)
{
	gnutls_transport_ptr_t receiver, sender;

	visit->session =
		MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
			->tls_session;
	if (!tls_prepare_session(visit->config->tls, visit->session, verify_client))
		return false;
	gnutls_transport_get_ptr2(visit->session, &receiver, &sender);
	gnutls_transport_set_ptr2(visit->session, visit, sender);
	gnutls_transport_set_pull_function(visit->session, receive);
	return true;
}

static struct in6_addr address_of(struct MHD_Connection *connection)
{
	const struct sockaddr *peer =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;

	if (peer->sa_family == AF_INET6)
		return ((const struct sockaddr_in6 *)peer)->sin6_addr;
	return (struct in6_addr){ .s6_addr32[3] =
					  ((const struct sockaddr_in *)peer)->sin_addr.s_addr };
}

struct visit *gate_enter(struct gate *gate, struct MHD_Connection *connection)
{
	struct visit *visit = malloc(sizeof(*visit));

	if (!visit)
		return NULL;
	*visit = (struct visit){
		.check.address = address_of(connection),
		.gate = gate,
		.config = web_config_hold(gate->config),
		.connection = connection,
		.fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			      ->connect_fd,
	};
	if (!gate_uses_tls(gate) || start_tls(visit))
		return visit;
	gate_leave(visit);
	return NULL;
}

void gate_leave(struct visit *visit)
{
	if (visit)
		web_config_release(visit->config);
	free(visit);
}

/* A certificate that was good for the handshake must also satisfy the settings of today. */
static bool adopt_current_config(struct visit *visit)
{
	struct web_config *earlier = visit->config;

	visit->config = web_config_hold(visit->gate->config);
	bool trusted = !visit->session || tls_trusts_client(visit->config->tls, visit->session);
	web_config_release(earlier);
	return trusted;
}

static enum admission start_check(struct visit *visit)
{
	char *password = NULL;

	visit->check.name = MHD_basic_auth_get_username_password(visit->connection, &password);
	visit->check.password = password;
	visit->check.users = &visit->config->users;
	if (!visit->check.name)
		return ADMISSION_UNAUTHORIZED;
	if (!suspend(visit, WAIT_PASSWORD)) {
		forget_password(visit);
		return ADMISSION_REFUSED;
	}
	verifier_add(visit->gate->verifier, &visit->check);
	verifier_proceed(visit->gate->verifier);
	return ADMISSION_PENDING;
}

static enum admission conclude_check(struct visit *visit)
{
	visit->checked = false;
	if (visit->check.user || users_recall(&visit->config->users, &visit->digest))
		return ADMISSION_GRANTED;
	visit->check.failed_before = true;
	log_debug("refusing a request: wrong user name or password");
	return ADMISSION_UNAUTHORIZED;
}

enum admission gate_admit(struct visit *visit)
{
	const struct gate *gate = visit->gate;

	visit->has_requested = true;
	if (visit->checked)
		return conclude_check(visit);
	if (visit->config != gate->config && !adopt_current_config(visit))
		return ADMISSION_REFUSED;
	if (!gate_uses_passwords(gate))
		return ADMISSION_GRANTED;
	const char *header = MHD_lookup_connection_value(visit->connection, MHD_HEADER_KIND,
							 MHD_HTTP_HEADER_AUTHORIZATION);
	if (!header)
		return ADMISSION_UNAUTHORIZED;
	if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, gate->digest_key, sizeof(gate->digest_key), header,
			     strlen(header), visit->digest.bytes) < 0)
		return ADMISSION_REFUSED;
	return users_recall(&gate->config->users, &visit->digest) ? ADMISSION_GRANTED
								  : start_check(visit);
}
