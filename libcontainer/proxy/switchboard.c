#include "proxy/switchboard.h"

#include <malloc.h>
#include <stdlib.h>

#include "base/fd.h"
#include "base/number.h"
#include "proxy/tcp.h"

#define ROOMY_CALLS_MAX 8
#define STACK_BYTES MIB
#define KEEPERS_RATIONS 5 /* the proxy gets this many times what a keeper does */
#define CHARGE_GAP (10 * NS_PER_MS)
#define WIND_DOWN_GAP (2 * NS_PER_MS)

static void unlock(struct switchboard **board)
{
	pthread_mutex_unlock(&(*board)->lock);
}

static struct switchboard *lock(struct switchboard *board)
{
	pthread_mutex_lock(&board->lock);
	return board;
}

/* Holds the lock to the end of the block. */
#define WHILE_LOCKED(board)                                                                        \
	__attribute__((cleanup(unlock), unused)) struct switchboard *held = lock(board)

bool switchboard_has_room(struct switchboard *board, enum call_direction direction)
{
	WHILE_LOCKED(board);

	return board->call_count[direction] < CALLS_MAX;
}

static void add_call(struct proxy_call *call)
{
	struct switchboard *board = call->board;
	WHILE_LOCKED(board);

	call->next = board->calls;
	board->calls = call;
	board->call_count[call->direction]++;
	ledger_note_opening(board->ledger);
}

/* Returns whether it was the last. */
static bool remove_call(struct proxy_call *call)
{
	struct switchboard *board = call->board;
	struct proxy_call **link = &board->calls;
	WHILE_LOCKED(board);

	while (*link != call)
		link = &(*link)->next;
	*link = call->next;
	board->call_count[call->direction]--;
	board->roomy_count -= call->roomy;
	ledger_note_closing(board->ledger);
	return !board->calls;
}

static void *run_call(void *argument)
{
	struct proxy_call *call = argument;
	bool was_last;

	tcp_keep_lively(call->caller);
	tcp_cap_buffers(call->caller);
	call->handle(call);
	was_last = remove_call(call);
	fd_close(&call->caller);
	fd_close(&call->callee);
	arena_free(&call->arena);
	free(call);
	if (was_last)
		malloc_trim(0);
	return NULL;
}

static bool start_thread(struct proxy_call *call)
{
	pthread_attr_t attributes;
	pthread_t thread;
	bool started;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	started = pthread_create(&thread, &attributes, run_call, call) == 0;
	pthread_attr_destroy(&attributes);
	return started;
}

bool switchboard_place(const struct proxy_call *call)
{
	struct proxy_call *copy;

	if (!switchboard_has_room(call->board, call->direction) || !(copy = malloc(sizeof(*copy))))
		return false;
	*copy = *call;
	copy->callee = -1;
	add_call(copy);
	if (start_thread(copy))
		return true;
	remove_call(copy);
	free(copy);
	return false;
}

static bool lists_other_port(const struct host_rules *rules, struct host_rule target)
{
	FOR_EACH(rule, rules) {
		target.port = rule->port;
		if (host_rules_cover(&(struct host_rules){rule, 1}, &target))
			return true;
	}
	return false;
}

int switchboard_check_target(struct proxy_call *call, const struct host_rule *target,
			     struct error *err)
{
	const struct host_rules *allowed = &call->board->access.allowed;
	struct host_rule denied = *target;
	const char *host;
	WHILE_LOCKED(call->board);

	if (host_rules_cover(allowed, target))
		return 0;
	if (!lists_other_port(allowed, *target))
		denied.port = 0;
	host = host_rule_format(&call->arena, &denied);
	ledger_note_denial(call->board->ledger, host);
	return fail_code(err, EPERM, "%s is not among the allowed hosts; --allow-host adds one",
			 host);
}

static bool permits(const struct host_access *access, const struct destination *to)
{
	return host_rules_cover(&access->allowed, &to->target) &&
	       access_permits_address(access, &to->address, to->target.port, to->is_own);
}

bool switchboard_permits(struct switchboard *board, const struct destination *destination)
{
	WHILE_LOCKED(board);

	return permits(&board->access, destination);
}

void switchboard_deny(struct switchboard *board, const char *host)
{
	WHILE_LOCKED(board);

	ledger_note_denial(board->ledger, host);
}

/* Shutting its sockets down wakes its thread, whichever of them that waits for. */
static void end_unless_permitted(struct proxy_call *call)
{
	if (call->direction != CALL_OUTWARD || call->callee < 0 ||
	    permits(&call->board->access, &call->destination))
		return;
	call->ended = true;
	shutdown(call->caller, SHUT_RD);
	shutdown(call->callee, SHUT_RDWR);
}

void switchboard_connect(struct proxy_call *call, int callee, const struct destination *destination)
{
	WHILE_LOCKED(call->board);

	call->callee = callee;
	call->roomy = destination && call->board->roomy_count < ROOMY_CALLS_MAX;
	call->board->roomy_count += call->roomy;
	tcp_keep_lively(callee);
	if (!call->roomy)
		tcp_cap_buffers(callee);
	if (destination)
		call->destination = *destination;
	end_unless_permitted(call); /* the lists may have changed while it was dialled */
}

void switchboard_replace_access(struct switchboard *board, const struct host_access *access,
				struct arena *arena)
{
	WHILE_LOCKED(board);

	arena_free(&board->access_arena);
	board->access_arena = *arena;
	*arena = (struct arena){0};
	board->access = *access;
	for (struct proxy_call *call = board->calls; call; call = call->next)
		end_unless_permitted(call);
}

/* Its thread then finds the end of the peer's input, and so waits for no peer to hang up. */
static void stop_hearing(int socket)
{
	shutdown(socket, SHUT_RD);
}

/* Applies `step` to each connected call's socket outside the container. Returns how many. */
static size_t visit_peers(struct switchboard *board, void (*step)(int socket))
{
	size_t count = 0;
	WHILE_LOCKED(board);

	for (const struct proxy_call *call = board->calls; call; call = call->next) {
		if (call->callee < 0)
			continue;
		step(call->direction == CALL_OUTWARD ? call->callee : call->caller);
		count++;
	}
	return count;
}

void switchboard_wind_down(struct switchboard *board)
{
	const uint64_t deadline = deadline_after(WIND_DOWN_PATIENCE);

	while (visit_peers(board, stop_hearing) && clock_now() < deadline)
		poll_until(NULL, 0, deadline_after(WIND_DOWN_GAP));
	visit_peers(board, tcp_abort_on_close);
}

static uint64_t charge(struct switchboard *board, uint64_t now)
{
	WHILE_LOCKED(board);

	if (now >= board->next_charge) {
		board->resume_at =
			ration_charge(&board->ration, ration_cpu_time() / KEEPERS_RATIONS, now);
		board->next_charge = now + CHARGE_GAP;
	}
	return board->resume_at;
}

void switchboard_pace(struct switchboard *board)
{
	const uint64_t now = clock_now();
	const uint64_t resume_at = charge(board, now);

	if (resume_at > now)
		poll_until(NULL, 0, resume_at);
}
