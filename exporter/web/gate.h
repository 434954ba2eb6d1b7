/* Decides who gets in, when there is a web configuration, and follows changes to its files.
 * A connection that must wait, for its peer's handshake or for a password check, is suspended. */
#pragma once

#include <microhttpd.h>

#include "collectors/base/error.h"

struct gate;
/* The gate's state for one connection. */
struct visit;

enum admission {
	ADMISSION_GRANTED,
	ADMISSION_PENDING, /* suspended: the request will be handled again */
	ADMISSION_UNAUTHORIZED,
	ADMISSION_REFUSED, /* close the connection */
};

/* Borrows the path. On failure *out still needs gate_destroy(). */
bool gate_create(const char *path, struct gate **out, struct error *err);
/* Resumes every connection, as MHD_stop_daemon() requires. Only gate_leave() may follow. */
void gate_stop(struct gate *gate);
void gate_destroy(struct gate *gate);

bool gate_uses_tls(const struct gate *gate);
bool gate_uses_passwords(const struct gate *gate);

/* Call gate_run() when this is readable or it is due. It is an epoll set, to which the caller
 * may add descriptors with NULL data. */
int gate_fd(const struct gate *gate);
uint64_t gate_due_ns(const struct gate *gate);
void gate_run(struct gate *gate, uint64_t now_ns);

/* NULL if the connection cannot be served. */
struct visit *gate_enter(struct gate *gate, struct MHD_Connection *connection);
void gate_leave(struct visit *visit);
/* For each complete request. */
enum admission gate_admit(struct visit *visit);
