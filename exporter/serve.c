/* The server: one loop, on one thread, for counters, signals, the file and HTTP. */
#include <sys/param.h>

#include "collectors/base/cleanup.h"
#include "exporter/commands.h"
#include "exporter/config/watch.h"
#include "exporter/engine.h"
#include "exporter/signals.h"
#include "exporter/status_page.h"
#include "exporter/web/http.h"

#define STALL_INTERVALS 3
#define STALL_SLACK_NS (10 * NS_PER_SECOND)

struct server {
	struct engine engine;
	struct config_watch *watch;
	struct http_server *http;
	int signal_fd;
	struct self_stats self;
	bool last_reload_succeeded;
	struct error reload_error;
	struct text page;
	uint64_t page_reading; /* the snapshot's version that it shows, or 0 */
	uint64_t page_version;
};

static const struct snapshot *fresh_snapshot(struct server *server)
{
	const struct snapshot *snapshot = collector_snapshot(server->engine.collector);

	collector_refresh(server->engine.collector, snapshot->plan->request->max_age_ns);
	return snapshot;
}

static const struct text *on_metrics(void *context, uint64_t *version)
{
	struct server *server = context;
	const struct snapshot *snapshot = fresh_snapshot(server);
	struct server_facts facts = { server->last_reload_succeeded, &server->self };

	if (server->page_reading != snapshot->version || server->page.failed) {
		exposition_render(server->engine.exposition, &facts, &server->page);
		server->page_reading = snapshot->version;
		server->page_version++;
	}
	*version = server->page_version;
	return server->page.failed ? NULL : &server->page;
}

static void on_status_page(void *context, struct text *html)
{
	struct server *server = context;
	const struct snapshot *snapshot = fresh_snapshot(server);

	status_page_render(html, snapshot, server->engine.options->web.telemetry_path,
			   server->last_reload_succeeded ? NULL : &server->reload_error);
}

/* A loop that is stuck answers nothing at all; this is for one that has fallen behind. */
static bool on_healthy(void *context)
{
	const struct server *server = context;
	const struct snapshot *snapshot = collector_snapshot(server->engine.collector);

	return clock_now_ns() - snapshot->read_ns <
	       STALL_INTERVALS * snapshot->plan->request->interval_ns + STALL_SLACK_NS;
}

static bool on_ready(void *context)
{
	const struct server *server = context;

	return collector_snapshot(server->engine.collector)->version > 0;
}

static void reload(struct server *server)
{
	config_watch_mark_read(server->watch);
	server->last_reload_succeeded = engine_reload(&server->engine, &server->reload_error);
	server->page_reading = 0;
	if (server->last_reload_succeeded)
		log_info("configuration reloaded");
	else
		log_error(&server->reload_error, "reload failed; the old configuration stays");
}

/* False if it is time to stop. */
static bool take_signal(struct server *server)
{
	unsigned int number = signals_take(server->signal_fd).ssi_signo;

	if (number == SIGHUP)
		reload(server);
	return number != SIGINT && number != SIGTERM;
}

static void run(struct server *server)
{
	struct pollfd fds[3] = { { server->signal_fd, POLLIN, 0 },
				 { http_fd(server->http), POLLIN, 0 } };

	for (;;) {
		int http_ms = http_timeout_ms(server->http);
		uint64_t http_due_ns =
			http_ms < 0 ? UINT64_MAX : clock_now_ns() + http_ms * NS_PER_MS;

		engine_wait(&server->engine, fds, 2,
			    MIN(http_due_ns, config_watch_due_ns(server->watch)));
		if (fds[0].revents && !take_signal(server))
			return;
		uint64_t now_ns = clock_now_ns();
		if (config_watch_poll(server->watch, now_ns))
			reload(server);
		if (fds[1].revents || now_ns >= http_due_ns)
			http_run(server->http);
	}
}

static bool start(struct server *server, const struct options *options, struct error *err)
{
	struct http_handlers handlers = { server, on_metrics, on_status_page, on_healthy,
					  on_ready };

	engine_init(&server->engine, options, false);
	server->signal_fd = signals_catch(SIGHUP);
	if (server->signal_fd < 0)
		return error_from_errno(err, errno, "catch signals");
	server->watch = config_watch_create(options->config_file);
	if (!server->watch)
		return error_no_memory(err);
	struct setup *setup = setup_create(options, NULL, err);
	if (!setup || !http_create(&options->web, &handlers, &server->http, err)) {
		setup_destroy(setup);
		return false;
	}
	if (!engine_open(&server->engine, setup, err))
		return false;
	engine_start(&server->engine);
	http_announce(server->http);
	return true;
}

int command_serve(const struct options *options)
{
	struct server server = { .signal_fd = -1, .last_reload_succeeded = true };
	struct error err;
	int status = EXIT_OK;

	if (start(&server, options, &err))
		run(&server);
	else
		status = exit_with_error(&err);
	http_destroy(server.http);
	engine_deinit(&server.engine);
	config_watch_destroy(server.watch);
	text_deinit(&server.page);
	close_fd(&server.signal_fd);
	return status;
}
