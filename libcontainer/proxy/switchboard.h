/*
 * What the proxy's threads share, under one lock: the lists, the open connections, the ledger and
 * the ration of CPU time. Each connection is a call, and has a thread of its own.
 */
#pragma once

#include <pthread.h>

#include "keeper/ration.h"
#include "proxy/access.h"
#include "proxy/ledger.h"

#define CALLS_MAX 256 /* in each direction */

/* How long peers have to take what a container sent before it ended. */
#define WIND_DOWN_PATIENCE (5 * NS_PER_SECOND)

enum call_direction { CALL_OUTWARD, CALL_INWARD, CALL_DIRECTIONS };

struct switchboard {
	pthread_mutex_t lock;
	struct host_access access;
	struct arena access_arena; /* empty while the lists are those that the proxy began with */
	struct ledger *ledger;

	struct proxy_call *calls;
	unsigned call_count[CALL_DIRECTIONS];
	unsigned roomy_count;

	struct ration ration;
	uint64_t next_charge, resume_at;
};

/* Where an outward call goes. */
struct destination {
	struct host_rule target;
	struct address address;
	bool is_own; /* the address is this host's */
};

struct proxy_call {
	struct switchboard *board;
	struct proxy_call *next;
	struct arena arena; /* its thread's own */
	void (*handle)(struct proxy_call *call);
	enum call_direction direction;
	uint16_t port; /* the container's, for an inward call */

	int caller; /* the socket that was accepted */
	int callee; /* -1 until switchboard_connect() */
	struct destination destination;
	bool roomy;	    /* the kernel may grow the callee's buffers, for a fast download */
	_Atomic bool ended; /* by a change of the lists */
};

bool switchboard_has_room(struct switchboard *board, enum call_direction direction);

/*
 * Starts a thread that runs call->handle() on a copy of the call, and then closes its sockets. The
 * board, the handler, the direction and the caller must be set. After false, the socket is open.
 */
bool switchboard_place(const struct proxy_call *call);

/* Whether the target is on the list. One that is not goes into the ledger; the error is EPERM. */
int switchboard_check_target(struct proxy_call *call, const struct host_rule *target,
			     struct error *err);

/* Whether the lists allow the target at that address. */
bool switchboard_permits(struct switchboard *board, const struct destination *destination);

/* Puts a host into the ledger. */
void switchboard_deny(struct switchboard *board, const char *host);

/* Gives the call its second socket. `destination` is NULL for an inward call. */
void switchboard_connect(struct proxy_call *call, int callee,
			 const struct destination *destination);

/* Takes new lists with the arena that holds them, and ends the calls that they do not allow. */
void switchboard_replace_access(struct switchboard *board, const struct host_access *access,
				struct arena *arena);

/*
 * For a container that has ended. Returns once its last bytes are passed on, or else after
 * WIND_DOWN_PATIENCE. The peers of the calls that are left then get a reset when the process exits.
 */
void switchboard_wind_down(struct switchboard *board);

/* Sleeps while the process is over its ration: a burst of a second, then a quarter of one CPU. */
void switchboard_pace(struct switchboard *board);
