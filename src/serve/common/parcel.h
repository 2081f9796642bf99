/*
 * What the front and the root side say to each other about workspaces: parcels, on SEQPACKET
 * sockets. The data of a request or a reply is in the form of fields.h.
 *
 *     usher (root)         front (unprivileged)       clerk (root, one request)
 *       <- CLERK
 *       DONE + socket ->     a request ->
 *                                                  <- ITEM ..., then DONE or FAILED
 *
 * A clerk that has started a command stays with it, as its attendant. After START or JOIN, the
 * socket leads to that attendant, and takes only the requests of the second group:
 *
 *                            INPUT, SIGNAL ... ->
 *                                                  <- STDOUT, STDERR ..., ENDED
 *
 * Attendants outlive the service, so a later version must still speak this to them: add types at
 * the end, and fields freely. The root side never receives a descriptor from the front.
 */
#pragma once

#include "base/text.h"

#define PARCEL_BYTES 32768

/* Longer data goes in several parcels, of which all but the last are MORE. */
#define PARCEL_MESSAGE_BYTES (1024 * 1024)

#define PARCEL_ID_LEAST 20 /* of a new workspace */
#define PARCEL_ID_MAX 40

/* The codes of three errors. */
#define UNKNOWN_WORKSPACE EIDRM /* or snapshot */
#define PAUSED_WORKSPACE EHOSTDOWN
#define UNKNOWN_COMMAND ESRCH

enum parcel_type {
	PARCEL_MORE = 1,
	PARCEL_CLERK,

	/* Replies. */
	PARCEL_ITEM,
	PARCEL_DONE,
	PARCEL_FAILED, /* value: the code; data: the text */
	PARCEL_STDOUT, /* or what a terminal shows */
	PARCEL_STDERR,
	PARCEL_ENDED, /* status, verdict */

	/* To a clerk. All but the first two name a workspace by "id". */
	PARCEL_LIST,		/* an ITEM for each workspace and each snapshot */
	PARCEL_REMOVE_SNAPSHOT, /* snapshot */
	PARCEL_CREATE,		/* template, snapshot, own_hosts, host..., idle_ms, label */
	PARCEL_DELETE,
	PARCEL_RELABEL, /* label, as have the next four */
	PARCEL_PAUSE,
	PARCEL_PUT_AWAY,
	PARCEL_RESUME,
	PARCEL_SET_HOSTS, /* own_hosts, host... */
	PARCEL_MEASURE,
	PARCEL_SNAPSHOT, /* snapshot, most_bytes, label */
	PARCEL_DIAL,	 /* port; DONE has the connection, and the clerk stays until the hang-up */
	PARCEL_COMMANDS, /* an ITEM for each that lasts */
	PARCEL_START,	 /* see root/attendant.h */
	PARCEL_JOIN,	 /* pid or tag, hears */

	/* To an attendant. Only SYNC has a reply. */
	PARCEL_INPUT,
	PARCEL_CLOSE_INPUT,
	PARCEL_SIGNAL, /* value: its number */
	PARCEL_RESIZE, /* value: the rows << 16, and the columns */
	PARCEL_SYNC,   /* DONE once all before it is done, or FAILED if any of that failed */
};

struct parcel {
	uint32_t type;
	uint32_t value;
	char data[PARCEL_BYTES + 1]; /* with a NUL after it */
	size_t size;
};

/* These two fail with -1 and errno. `fd` may be -1. */
int parcel_send(int socket, uint32_t type, uint32_t value, const void *data, size_t size, int fd);

/* Returns 1, or 0 at the end. With a NULL `fd`, a descriptor that came with it is not received. */
int parcel_receive(int socket, struct parcel *parcel, int *fd);

/* For a socket that blocks: data of any allowed size, and an error as FAILED. */
int parcel_send_message(int socket, uint32_t type, const struct text *data, int fd);
int parcel_send_error(int socket, const struct error *err);

/* The reverse of the first. Returns the type, 0 at the end, or -1. */
int parcel_receive_message(struct arena *arena, int socket, struct pairs *fields, int *fd,
			   struct error *err);

/* For workspaces and snapshots: 1 to PARCEL_ID_MAX lower-case letters and digits. Takes NULL. */
bool parcel_id_is_valid(const char *id);
