/*
 * A job's stdin, stdout and stderr. The job holds only pipes, never a terminal or a file of the
 * caller's, and its watcher copies between them without ever blocking, so that a reader who stalls
 * cannot hold up a deadline. The exception is another user's pipe or terminal, which a watcher that
 * is not root cannot open anew.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum { STREAM_INPUT, STREAM_OUTPUT, STREAM_ERRORS, STREAM_COUNT };

struct stream {
	int pipe;     /* our end; -1 once the stream is over */
	int outside;  /* the caller's descriptor */
	int reopened; /* the same pipe or terminal, but never blocking; or -1 */
	enum { ACCESS_UNKNOWN, ACCESS_FILE, ACCESS_SOCKET, ACCESS_SHARED } access;
	char *buffer;
	size_t start, end; /* what was read, and is not written yet */
};

struct streams {
	struct stream of[STREAM_COUNT];
	int for_job[STREAM_COUNT]; /* the job's ends, until streams_release_ends() */
	uint64_t output_limit;	   /* the caller's to set */
	uint64_t output_bytes;
	bool overflowed; /* the job wrote more than the limit, and the rest is dropped */
};

/*
 * `outside` stay the caller's. Where stdout and stderr are one file they share a pipe, which keeps
 * their order. Call streams_close() even after a failure.
 */
int streams_open(struct arena *arena, const int outside[STREAM_COUNT], struct streams *streams,
		 struct error *err);

void streams_release_ends(struct streams *streams);

/* Says what to wait for. */
void streams_want(const struct streams *streams, struct pollfd wanted[STREAM_COUNT]);

/* Moves what poll() found ready. A reader who has gone is no error: the job gets SIGPIPE. */
int streams_move(struct streams *streams, const struct pollfd ready[STREAM_COUNT],
		 struct error *err);

/*
 * Once the job has ended, before each streams_want(): whether output is left to pass on. An empty
 * pipe counts as closed, since a descriptor that was sent over a socket can outlive the job.
 */
bool streams_have_leftovers(struct streams *streams);

void streams_close(struct streams *streams);
