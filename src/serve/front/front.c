#include "serve/front/front.h"

#include <malloc.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "serve/common/secrets.h"
#include "serve/core/lifecycle.h"
#include "serve/core/snapshots.h"
#include "serve/e2b/gunzip.h"
#include "serve/front/protocols.h"
#include "serve/http/http_library.h"
#include "serve/queue/reports.h"

/* Once the running jobs are killed, how long their clients have to read the answers. */
#define FAREWELL (2 * NS_PER_SECOND)

enum { EVENT_HTTP, EVENT_MASTER, EVENT_USHER, EVENT_FIBERS, EVENT_FIRST_SLOT };

struct front {
	struct queue queue;
	struct core core;
	struct api api;
	int core_loaded; /* 1 once it is, or -1 */
	struct error core_failure;
	struct pollfd *events;
	uint64_t next_tick;
	uint64_t phase_ends; /* for a queue that is draining or stopped */
	bool serving;
};

static int read_tls_files(struct arena *arena, struct front_plan *plan, struct error *err)
{
	const struct service_config *config = plan->config;
	struct text certificate = {.arena = arena};
	struct text key = {.arena = arena};

	if (file_read(AT_FDCWD, config->tls_cert, MIB, &certificate, err) < 0)
		return fail_context(err, "--tls-cert");
	if (secret_read(config->tls_key, &key, err) < 0)
		return fail_context(err, "--tls-key %s", config->tls_key);
	plan->certificate = text_string(&certificate);
	plan->key = text_string(&key);
	return 0;
}

/* A request about a workspace may hold two links, and a connection to one of its ports. */
static int allow_descriptors(const struct front_plan *plan, struct error *err)
{
	const struct service_config *config = plan->config;
	size_t needed = config->connections + 2 * protocol_slot_count(config, plan->languages) + 32;
	struct rlimit limit;

	if (config->quota.workspaces)
		needed += 3 * (size_t)config->connections;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return fail_errno(err, "read the limit on open files");
	/* Watchers and expiries take some more, and fail by themselves where there are none. */
	limit.rlim_cur = limit.rlim_max = MAX(needed, limit.rlim_max);
	if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
		return fail_errno(err, "allow the %zu open files that --connections needs", needed);
	return 0;
}

int front_equip(struct arena *arena, struct front_plan *plan, struct error *err)
{
	const struct service_config *config = plan->config;

	/* Left to itself, malloc raises this, and then keeps the memory of large bodies. */
	mallopt(M_MMAP_THRESHOLD, 128 * KIB);
	if (allow_descriptors(plan, err) < 0 || http_library_load(config->tls_cert, err) < 0 ||
	    sqlite_library_load(err) < 0 || gunzip_library_load(err) < 0 ||
	    clients_load(arena, config->tokens, &plan->clients, err) < 0)
		return -1;
	return config->tls_cert ? read_tls_files(arena, plan, err) : 0;
}

static void wake_waiters(void *context, int64_t job)
{
	http_wake(((struct front *)context)->api.http, job);
}

static void next_phase(struct front *front)
{
	if (front->queue.phase == QUEUE_OPEN) {
		front->queue.phase = QUEUE_DRAINING;
		front->core.stopping = true;
		front->phase_ends = deadline_after(front->queue.config->drain_ns);
	} else if (front->queue.phase == QUEUE_DRAINING) {
		queue_stop(&front->queue);
		http_wake(front->api.http, HTTP_WAKE_ALL);
		front->phase_ends = deadline_after(FAREWELL);
	}
}

static int hear_master(struct front *front, struct error *err)
{
	struct delivery delivery;
	int received;

	while ((received = memo_receive(front->queue.pool.master, &delivery)) > 0) {
		if (delivery.memo.type == MEMO_WORKER)
			reports_adopt(&front->queue, &delivery);
		else
			next_phase(front);
	}
	return received < 0 && errno == EAGAIN ? 0 : fail(err, "the master has gone");
}

/*
 * The service is up once each language has shown that its sandbox can be built. A full audit log
 * is no mistake in the settings, so the service starts, and reports that.
 */
static int finish_start(struct front *front, struct error *err)
{
	struct queue *queue = &front->queue;
	bool waiting = !front->core_loaded;

	if (front->core_loaded < 0)
		return fail(err, "find the workspaces: %s", front->core_failure.text);
	for (size_t language = 1; language < queue->languages->count; language++) {
		const struct language_pool *known = &queue->pool.of_language[language];

		if (known->fault == FAULT_SANDBOX)
			return fail(err, "build a sandbox for %s: %s",
				    queue->languages->items[language].name, known->cause.text);
		waiting |= queue->config->pool && !known->fault &&
			   !pool_count_ready(&queue->pool, language);
	}
	if (waiting)
		return 0;
	front->serving = true;
	if (memo_send(queue->pool.master, (struct memo){MEMO_SERVING}, NULL, 0, -1) < 0)
		return fail_errno(err, "tell the master");
	return 0;
}

static int take_events(struct front *front, uint64_t deadline, struct error *err)
{
	struct pool *pool = &front->queue.pool;
	struct pollfd *slot_events = front->events + EVENT_FIRST_SLOT;

	front->events[EVENT_HTTP] = (struct pollfd){
		.fd = front->serving ? http_descriptor(front->api.http) : -1, .events = POLLIN};
	front->events[EVENT_MASTER] = (struct pollfd){.fd = pool->master, .events = POLLIN};
	front->events[EVENT_USHER] = (struct pollfd){.fd = front->core.usher.socket};
	front->events[EVENT_FIBERS] = (struct pollfd){.fd = fibers_descriptor(), .events = POLLIN};
	for (size_t i = 0; i < pool->count; i++)
		slot_events[i] = (struct pollfd){
			.fd = pool->items[i].stalled_since ? -1 : pool->items[i].channel,
			.events = POLLIN};
	if (poll_until(front->events, EVENT_FIRST_SLOT + pool->count, deadline) < 0)
		return fail_errno(err, "wait for events");
	if (front->events[EVENT_USHER].revents)
		return fail(err, "the usher has gone");
	fibers_run();
	for (size_t i = 0; i < pool->count; i++)
		if (slot_events[i].revents || pool->items[i].stalled_since)
			reports_hear(&front->queue, &pool->items[i]);
	return front->events[EVENT_MASTER].revents ? hear_master(front, err) : 0;
}

static uint64_t next_deadline(const struct front *front)
{
	uint64_t own = MIN(MIN(front->next_tick, front->phase_ends), front->queue.pool.refill_at);
	uint64_t http = http_deadline(front->api.http);

	return job_store_has_changes(front->queue.store) || front->queue.untidy ? 0
										: MIN(own, http);
}

/* The order matters: an exchange that was woken is served only after the commit that it awaits. */
static void run_round(struct front *front)
{
	struct queue *queue = &front->queue;
	struct http *http = front->api.http;

	if (clock_now() >= front->next_tick) {
		front->next_tick = deadline_after(NS_PER_SECOND);
		queue_tick(queue);
		http_tick(http);
	}
	if (clock_now() >= front->phase_ends)
		next_phase(front);
	do
		queue_advance(queue);
	while (job_store_has_changes(queue->store));
	http_wake(http, queue->broken ? HTTP_WAKE_ALL : API_AWAITS_COMMIT);
	http_run(http);
}

static bool is_drained(struct front *front)
{
	struct queue *queue = &front->queue;

	if (queue->phase == QUEUE_OPEN || job_store_has_changes(queue->store))
		return false;
	if (!front->serving || (queue->phase == QUEUE_STOPPED && clock_now() >= front->phase_ends))
		return true;
	return queue_is_idle(queue) && !http_count_exchanges(front->api.http);
}

static int loop(struct front *front, struct error *err)
{
	for (uint64_t deadline = 0; !is_drained(front);) {
		if (take_events(front, deadline, err) < 0 ||
		    (!front->serving && finish_start(front, err) < 0))
			return -1;
		if (front->serving)
			run_round(front);
		pool_tend(&front->queue.pool, front->queue.phase == QUEUE_OPEN);
		deadline =
			MIN(fibers_deadline(), front->serving ? next_deadline(front) : NO_DEADLINE);
	}
	return 0;
}

static void run_core(void *argument)
{
	struct front *front = argument;

	front->core_loaded = core_load(&front->core, &front->core_failure) < 0 ? -1 : 1;
	if (front->core_loaded < 0)
		return;
	snapshots_tidy(&front->core);
	core_keep_time(&front->core);
}

static int start_core(struct front *front, const struct front_plan *plan, struct error *err)
{
	front->core = (struct core){plan->config, plan->templates, {plan->usher}};
	front->api.core = &front->core;
	if (fd_set_nonblocking(plan->usher) < 0)
		return fail_errno(err, "watch the usher");
	if (fibers_init(err) < 0)
		return -1;
	fiber_start(run_core, front);
	return 0;
}

int front_run(struct arena *arena, struct front_plan *plan, struct error *err)
{
	struct front *front = arena_new(arena, struct front);
	const struct http_handlers handlers = protocols_handlers(&front->api);
	struct queue *queue = &front->queue;
	int result;

	*queue = (struct queue){.config = plan->config,
				.languages = plan->languages,
				.client_count = plan->clients.name_count,
				.on_change = wake_waiters,
				.context = front};
	if (queue_open(arena, queue, "/", err) < 0)
		return fail_context(err, "%s/store/" DATABASE_FILE, plan->config->state);
	if (fd_set_nonblocking(plan->channel) < 0)
		return fail_errno(err, "watch the master");
	pool_init(arena, &queue->pool, plan->config, plan->languages, plan->channel);
	front->events =
		arena_array(arena, EVENT_FIRST_SLOT + queue->pool.count, sizeof(*front->events));
	front->phase_ends = NO_DEADLINE;
	front->api.queue = queue;
	front->api.clients = &plan->clients;
	front->api.http = http_start(arena, plan->config, plan->listener, plan->certificate,
				     plan->key, &handlers, err);
	result = front->api.http && start_core(front, plan, err) == 0 ? loop(front, err) : -1;
	job_store_close(queue->store);
	return result;
}
