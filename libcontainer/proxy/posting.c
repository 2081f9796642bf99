#include "proxy/posting.h"

#include <malloc.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/socket.h"
#include "keeper/aside.h"
#include "proxy/dial.h"
#include "proxy/environment.h"
#include "proxy/lockdown.h"
#include "proxy/loopback.h"
#include "proxy/outward.h"
#include "proxy/pump.h"
#include "proxy/tcp.h"

#define DESCRIPTORS_WANTED 2048 /* two for each call, and the resolver's */
#define WAITING_CALLS 256
#define RETRY_GAP (20 * NS_PER_MS)
#define INWARD_PATIENCE (30 * NS_PER_SECOND)
#define ACCESS_BYTES_MAX MIB

struct station {
	const struct posting *posting;
	struct switchboard board;

	/* The inward thread sets these, and then posts the semaphore. */
	int listener; /* on the container's loopback; -1 with `failure` */
	struct error failure;
	sem_t settled;
};

/* Without a descriptor to spare, the listener stays readable. */
static int accept_call(int listener)
{
	const int caller = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (caller < 0 && errno != EAGAIN)
		poll_until(NULL, 0, deadline_after(RETRY_GAP));
	return caller;
}

static void handle_inward(struct proxy_call *call)
{
	const int callee = loopback_dial(call->port, deadline_after(INWARD_PATIENCE));
	struct flow forth = flow_open(&call->arena);
	struct flow back = flow_open(&call->arena);

	if (callee < 0) {
		tcp_abort_on_close(call->caller);
		return;
	}
	switchboard_connect(call, callee, NULL);
	pump_run(call, &forth, &back);
}

/* Past the limit, callers wait their turn. */
static void take_inward_call(struct switchboard *board, const struct published_port *port)
{
	struct proxy_call call = {.board = board,
				  .handle = handle_inward,
				  .direction = CALL_INWARD,
				  .port = port->port};

	while (!switchboard_has_room(board, CALL_INWARD))
		poll_until(NULL, 0, deadline_after(RETRY_GAP));
	call.caller = accept_call(port->listener);
	if (call.caller >= 0 && !switchboard_place(&call))
		fd_close(&call.caller);
}

static void take_inward_calls(struct switchboard *board, const struct published_ports *ports)
{
	struct pollfd events[PUBLISHED_PORTS_MAX];

	for (size_t i = 0; i < ports->count; i++)
		events[i] = (struct pollfd){.fd = ports->items[i].listener, .events = POLLIN};
	while (poll_until(events, ports->count, NO_DEADLINE) >= 0) {
		switchboard_pace(board);
		for (size_t i = 0; i < ports->count; i++)
			if (events[i].revents)
				take_inward_call(board, &ports->items[i]);
	}
	_exit(1);
}

static int listen_inside(int network, struct error *err)
{
	AUTO_CLOSE int listener = -1;

	if (setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "join the container's network namespace");
	listener = tcp_listen(&(uint16_t){PROXY_PORT}, WAITING_CALLS);
	if (listener < 0)
		return fail_errno(err, "listen on the container's port %d", PROXY_PORT);
	return lockdown_thread(err) < 0 ? -1 : fd_take(&listener);
}

static void *run_inward_thread(void *argument)
{
	struct station *station = argument;
	const int listener = listen_inside(station->posting->network, &station->failure);

	station->listener = listener;
	sem_post(&station->settled);
	if (listener >= 0 && station->posting->ports.count)
		take_inward_calls(&station->board, &station->posting->ports);
	return NULL;
}

static int start_inward_thread(struct station *station, struct error *err)
{
	pthread_t thread;
	int code;

	sem_init(&station->settled, 0, 0);
	code = pthread_create(&thread, NULL, run_inward_thread, station);
	if (code)
		return fail_code(err, code, "start a thread: %s", errno_text(code));
	pthread_detach(thread);
	TEMP_FAILURE_RETRY(sem_wait(&station->settled));
	if (station->listener < 0)
		return fail_code(err, station->failure.code, "%s", station->failure.text);
	return 0;
}

static int detach(const struct posting *posting, struct error *err)
{
	int keep[4 + PUBLISHED_PORTS_MAX] = {posting->init, posting->network, posting->door,
					     posting->channel};
	size_t count = 4;
	struct rlimit files = {0};

	FOR_EACH(port, &posting->ports)
		keep[count++] = port->listener;
	if (aside_detach("redoubt-proxy", keep, count, err) < 0)
		return -1;
	if (listen(posting->door, WAITING_CALLS) < 0)
		return fail_errno(err, "listen for new lists");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = MIN(files.rlim_max, DESCRIPTORS_WANTED);
	setrlimit(RLIMIT_NOFILE, &files);
	mallopt(M_ARENA_MAX, 1); /* malloc_trim() shrinks only the first */
	return 0;
}

static int settle(struct station *station, struct error *err)
{
	const struct posting *posting = station->posting;

	dial_prepare_resolver();
	if (detach(posting, err) < 0 || loopback_gain_entry(posting->network, err) < 0 ||
	    lockdown_files(err) < 0 || lockdown_identity(posting->host, err) < 0 ||
	    start_inward_thread(station, err) < 0 || lockdown_thread(err) < 0 ||
	    lockdown_system_calls(err) < 0)
		return -1;
	close(posting->network);
	return 0;
}

static int receive_access(struct switchboard *board, int visitor, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int file = -1;
	struct text json = {.arena = &arena};
	struct host_access access = {0};
	char word;

	poll_until(&(struct pollfd){.fd = visitor, .events = POLLIN}, 1,
		   deadline_after(5 * NS_PER_SECOND));
	if (socket_receive(visitor, &word, 1, &file) < 0)
		return fail_errno(err, "receive the lists");
	if (file_read_fd(file, ACCESS_BYTES_MAX, &json, err) < 0 ||
	    json_decode_text(&arena, json.data, json.length, &host_access_type, &access, err) < 0)
		return -1;
	switchboard_replace_access(board, &access, &arena);
	return 0;
}

static void answer_door(struct station *station)
{
	AUTO_CLOSE int visitor = accept_call(station->posting->door);
	struct error outcome = {0};

	if (visitor < 0)
		return;
	receive_access(&station->board, visitor, &outcome);
	socket_send(visitor, &outcome, sizeof(outcome), -1);
}

/* Past the limit, a caller is told so: those that it would wait for may be its own. */
static void take_outward_call(struct station *station)
{
	struct proxy_call call = {.board = &station->board,
				  .handle = outward_handle,
				  .direction = CALL_OUTWARD,
				  .caller = accept_call(station->listener)};

	if (call.caller >= 0 && !switchboard_place(&call)) {
		outward_turn_away(call.caller);
		fd_close(&call.caller);
	}
}

static void serve_until_end(struct station *station)
{
	enum { INIT, DOOR, LISTENER };
	struct pollfd events[] = {
		[INIT] = {.fd = station->posting->init, .events = POLLIN},
		[DOOR] = {.fd = station->posting->door, .events = POLLIN},
		[LISTENER] = {.fd = station->listener, .events = POLLIN},
	};

	while (poll_until(events, ARRAY_SIZE(events), NO_DEADLINE) >= 0 && !events[INIT].revents) {
		if (events[DOOR].revents)
			answer_door(station);
		if (events[LISTENER].revents)
			take_outward_call(station);
		switchboard_pace(&station->board);
	}
}

void posting_serve(const struct posting *posting)
{
	struct station station = {
		.posting = posting,
		.board = {PTHREAD_MUTEX_INITIALIZER, posting->access, .ledger = posting->ledger}};
	struct error outcome = {0};
	const bool ready = settle(&station, &outcome) == 0;

	if (socket_send(posting->channel, &outcome, sizeof(outcome), -1) < 0 || !ready)
		_exit(1);
	close(posting->channel);
	malloc_trim(0);
	serve_until_end(&station);
	switchboard_wind_down(&station.board);
	_exit(0);
}
