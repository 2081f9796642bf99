/*
 * The front's end of a socket to a clerk (common/parcel.h), for a fiber. Each function may wait.
 * Fails with ECANCELED when the fiber is cancelled, unless the link is steadfast.
 */
#pragma once

#include "serve/common/parcel.h"
#include "serve/fibers/fiber.h"

/* The socket to the usher. One clerk is always asked for ahead of need. */
struct usher_line {
	int socket;
	struct fiber_lock lock;
	bool asked;
};

struct link {
	int socket;
	bool steadfast;	       /* for a change, whose outcome the core must learn */
	struct parcel *parcel; /* the last that came; NULL while the link is closed */
	int fd;		       /* what came with it, or -1; it may be taken */
	unsigned streak;       /* of parcels without a wait */
	struct arena arena;
};

/* All zeroes is a closed link. */
int link_open(struct link *link, struct usher_line *usher, struct error *err);
void link_close(struct link *link);
#define AUTO_LINK __attribute__((cleanup(link_close)))

/* One parcel. The error is EPIPE when the other side has gone. */
int link_send(struct link *link, uint32_t type, uint32_t value, const void *data, size_t size,
	      struct error *err);

/* A request, of any allowed size. */
int link_ask(struct link *link, uint32_t type, const struct text *fields, struct error *err);

/* Returns 1 with link->parcel, or 0 at the deadline. FAILED, and the end, are errors. */
int link_receive(struct link *link, uint64_t deadline, struct error *err);

/* A reply, of any allowed size. Returns 1 for an ITEM, and 0 for DONE. */
int link_hear(struct link *link, struct arena *arena, struct pairs *fields, struct error *err);

/* Opens a steadfast link, asks, and waits for DONE, whose fields go into the request's arena. */
int link_call(struct usher_line *usher, uint32_t type, const struct text *request,
	      struct pairs *reply, struct error *err);
