/* Carrying a call's bytes both ways, as a direct connection would: with half-closes and resets. */
#pragma once

#include "proxy/switchboard.h"

/* The most that is held in one direction, and so the longest head or TLS hello. */
#define FLOW_BYTES ((size_t)32 * 1024)

#define FLOW_UNLIMITED UINT64_MAX

enum screening { SCREEN_MORE, SCREEN_PASS, SCREEN_REFUSE };

/* One direction. */
struct flow {
	struct text bytes; /* read, and not yet sent */
	size_t cleared;	   /* how many of those may be sent */
	uint64_t quota;	   /* how many more may be cleared; what comes after them is dropped */

	/*
	 * Unless it is NULL, it sees the bytes past `cleared` first, each time that more have come,
	 * until it passes or refuses the whole flow. It may rewrite them, and clear some.
	 */
	enum screening (*screen)(struct proxy_call *call, struct flow *flow);

	bool drained;  /* its source has no more */
	bool finished; /* and its sink has been told, or takes no more */
};

/* An empty flow that passes everything. */
struct flow flow_open(struct arena *arena);

/* Removes bytes from the front. */
void flow_consume(struct flow *flow, size_t size);

/* Returns when both directions have ended. `forth` goes from the caller to the callee. */
void pump_run(struct proxy_call *call, struct flow *forth, struct flow *back);
