#include "exporter/web/clients.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collectors/base/clock.h"
#include "collectors/base/log.h"

#define MAX_PINNED_BYTES ((size_t)16 << 20)
/* However large the text is, this many scrapers can each be reading a version of it. */
#define MIN_PINNED_REPLIES 4

static const uint64_t patience_ns[NR_CLIENT_PHASES] = {
	[CLIENT_NEW] = 10 * NS_PER_SECOND,
	[CLIENT_BUSY] = 60 * NS_PER_SECOND,
	[CLIENT_IDLE] = 330 * NS_PER_SECOND, /* Prometheus itself hangs up after 5 minutes */
};

void clients_init(struct clients *clients)
{
	*clients = (struct clients){ 0 };
	for (int phase = 0; phase < NR_CLIENT_PHASES; phase++)
		TAILQ_INIT(&clients->queues[phase]);
}

static void enqueue(struct clients *clients, struct client *client, enum client_phase phase)
{
	client->phase = phase;
	client->deadline_ns = clock_now_ns() + patience_ns[phase];
	TAILQ_INSERT_TAIL(&clients->queues[phase], client, link);
	clients->counts[phase]++;
}

/* False if it was dropped before. */
static bool dequeue(struct clients *clients, struct client *client)
{
	if (client->phase == CLIENT_DROPPED)
		return false;
	TAILQ_REMOVE(&clients->queues[client->phase], client, link);
	clients->counts[client->phase]--;
	client->phase = CLIENT_DROPPED;
	client->reply = NULL;
	return true;
}

void clients_drop(struct clients *clients, struct client *client)
{
	/* A reset, or the kernel would go on offering the unsent part. */
	const struct linger reset = { .l_onoff = true };

	if (client->phase == CLIENT_BUSY)
		setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	if (dequeue(clients, client))
		shutdown(client->fd, SHUT_RDWR);
}

/* A flood of any one kind thereby displaces only its own kind. */
static void make_room(struct clients *clients)
{
	size_t total = 0;
	int fullest = 0;

	for (int phase = 0; phase < NR_CLIENT_PHASES; phase++) {
		total += clients->counts[phase];
		if (clients->counts[phase] > clients->counts[fullest])
			fullest = phase;
	}
	if (total < CLIENTS_MAX)
		return;
	log_debug("closing an old connection: the limit is %d", CLIENTS_MAX);
	clients_drop(clients, TAILQ_FIRST(&clients->queues[fullest]));
}

struct client *clients_add(struct clients *clients, int fd)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;
	make_room(clients);
	client->fd = fd;
	enqueue(clients, client, CLIENT_NEW);
	return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
	dequeue(clients, client);
	free(client);
}

void clients_advance(struct clients *clients, struct client *client, enum client_phase phase)
{
	if (client->phase != phase && dequeue(clients, client))
		enqueue(clients, client, phase);
}

uint64_t clients_due_ns(const struct clients *clients)
{
	uint64_t due_ns = UINT64_MAX;

	for (int phase = 0; phase < NR_CLIENT_PHASES; phase++)
		if (clients->counts[phase])
			due_ns = MIN(due_ns, TAILQ_FIRST(&clients->queues[phase])->deadline_ns);
	return due_ns;
}

void clients_drop_overdue(struct clients *clients, uint64_t now_ns)
{
	for (int phase = 0; phase < NR_CLIENT_PHASES; phase++) {
		struct client *oldest;

		while ((oldest = TAILQ_FIRST(&clients->queues[phase])) &&
		       oldest->deadline_ns <= now_ns) {
			log_debug("closing a connection that is past its time limit");
			clients_drop(clients, oldest);
		}
	}
}

static void drop_hoarders(struct clients *clients)
{
	struct client *client = TAILQ_LAST(&clients->queues[CLIENT_BUSY], client_queue);
	size_t bytes = 0, replies = 0;

	clients->tally++;
	for (struct client *older; client; client = older) {
		struct reply *reply = client->reply;

		older = TAILQ_PREV(client, client_queue, link);
		if (!reply || reply->last_tally == clients->tally)
			continue;
		if (replies >= MIN_PINNED_REPLIES && bytes + reply->size > MAX_PINNED_BYTES) {
			log_debug("closing a connection that is slow to read its reply");
			clients_drop(clients, client);
			continue;
		}
		reply->last_tally = clients->tally;
		bytes += reply->size;
		replies++;
	}
}

void clients_pin_reply(struct clients *clients, struct client *client, struct reply *reply)
{
	client->reply = reply;
	/* Only a reply that has never been counted adds to the memory. */
	if (!reply->last_tally)
		drop_hoarders(clients);
}
