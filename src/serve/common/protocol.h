/*
 * What the service's processes say to each other: memos, on SEQPACKET sockets.
 *
 *     master (root)            front (unprivileged)            worker (root, one job)
 *       <- PREPARE slot, language, cold
 *       WORKER slot + socket ->                                builds its sandbox
 *                                                           <- READY + a memfd
 *                              writes the order there
 *                              RUN size ->                     runs the job
 *                              (shuts its end to cancel)    <- FILE, DATA ..., RESULT
 *                              closes the socket               destroys the sandbox
 *       <- SERVING, once
 *       DRAIN ->, for each SIGTERM
 *
 * A worker may say FAILED at any point instead. PREPARE, SERVING and RUN are all that the root
 * side ever accepts. They have no data, and a descriptor sent with them is never received.
 */
#pragma once

#include "serve/common/languages.h"

enum memo_type {
	MEMO_PREPARE = 1,
	MEMO_SERVING,
	MEMO_RUN,
	MEMO_WORKER,
	MEMO_DRAIN,
	MEMO_READY,
	MEMO_FILE,   /* data: a returned file's name, a NUL, and why it is missing, if it is */
	MEMO_DATA,   /* data: more of a part */
	MEMO_RESULT, /* data: the result's members, as JSON */
	MEMO_FAILED, /* data: the reason */
};

/* What a job gives back comes in parts: these two, then each returned file. */
enum { PART_STDOUT, PART_STDERR, PART_FIRST_FILE };

/* And what its compiler printed, if it has one. A FILE without a name says that it has. */
#define PART_COMPILER 65536

/* The most in one DATA: it fits a page of the store. No DATA ends inside a UTF-8 character. */
#define CHUNK_BYTES 4000

/* Why a worker has failed. With any but the first, the job's program has certainly not run. */
enum fault {
	FAULT_NONE, /* of the host's: the next job may well succeed */
	FAULT_SANDBOX,
	FAULT_AUDIT_LOG,
};

struct memo {
	uint32_t type;
	union {
		struct {
			uint32_t slot; /* the front's own name for the worker */
			uint32_t language;
			uint32_t cold; /* the sandbox is built only once the order has come */
		};
		uint32_t order_size;
		uint32_t part;
		uint32_t fault;
		struct {
			uint32_t verdict;
			uint32_t cancelled;
			uint32_t alert;
		};
	};
};

/* A memo of the root side's, with its data and a NUL. */
struct delivery {
	struct memo memo;
	char data[16384];
	size_t size;
	int fd; /* or -1 */
};

/* `fd` may be -1. Fails with -1 and errno. */
int memo_send(int socket, struct memo memo, const void *data, size_t size, int fd);

/* For the front. Returns 1, 0 at the end, or -1 with errno: EAGAIN when nothing waits. */
int memo_receive(int socket, struct delivery *delivery);

/* For the root side. Returns 1, 0 at the end, or -1. */
int memo_receive_request(int socket, struct memo *memo, struct error *err);

/* How many workers the front can hold at once. */
size_t protocol_slot_count(const struct service_config *config, const struct languages *languages);
