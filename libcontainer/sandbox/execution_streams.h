/*
 * An execution's stdin, stdout and stderr. It never holds a terminal or a file of the caller's. It
 * gets pipes, or for input from a regular file a sealed copy of that. Its watcher moves the data
 * without ever blocking, so that a reader who stalls cannot hold up a deadline. The exception is
 * another user's pipe or terminal, which a watcher that is not root cannot open anew.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

enum { STREAM_INPUT, STREAM_OUTPUT, STREAM_ERRORS, STREAM_COUNT };

struct stream {
	int pipe;     /* our end; -1 once nothing more passes through it */
	int outside;  /* the caller's descriptor */
	int reopened; /* the same pipe or terminal, but never blocking; or -1 */
	enum { ACCESS_UNKNOWN, ACCESS_FILE, ACCESS_SOCKET, ACCESS_SHARED } access;
	struct text held; /* what was read... */
	size_t written;	  /* ...and how much of it has been passed on */
	bool in_mid_line;
	bool has_failed; /* what is left for the outside is dropped */
};

struct streams {
	struct stream of[STREAM_COUNT];
	int for_job[STREAM_COUNT]; /* the job's ends, until streams_release_ends() */
	int input_copy;		   /* what the job reads in place of a pipe; or -1 */
	bool share_a_pipe;	   /* stdout and stderr do, to keep their order in one file */
	bool is_terminal;	   /* both "pipes" are its master */
	bool is_direct; /* the program has the caller's own pipes, and nothing is moved */
	int left_open[STREAM_COUNT]; /* after streams_end(): pipes that others may yet write; or -1
				      */
	uint64_t output_limit;
	uint64_t output_bytes;
	bool overflowed; /* the job wrote more than the limit, and the rest is dropped */
	struct error
		failure; /* the first on the caller's side; its code is 0 while there is none */
};

/*
 * `outside` stay the caller's. Input from a regular file that is larger than `memory_bytes` or 1
 * GiB comes through a pipe. Call streams_close() even after a failure.
 */
int streams_open(struct arena *arena, const int outside[STREAM_COUNT], uint64_t memory_bytes,
		 struct streams *streams, struct error *err);

/* Instead of that: streams that move nothing, until streams_use_terminal(). */
void streams_init(struct arena *arena, const int outside[STREAM_COUNT], struct streams *streams);

/* Connects the caller's input and output to a terminal's master, which stays the caller's. */
int streams_use_terminal(struct streams *streams, int master, struct error *err);

void streams_release_ends(struct streams *streams);

/* Right before the program starts. Only now is the caller's input read. */
int streams_begin(struct streams *streams, uint64_t output_limit, struct error *err);

bool streams_hold_output(const struct streams *streams);

/* Says what to wait for. */
void streams_want(const struct streams *streams, struct pollfd wanted[STREAM_COUNT]);

/* Moves what poll() found ready. A reader who has gone is no failure: the job gets SIGPIPE. */
void streams_move(struct streams *streams, const struct pollfd ready[STREAM_COUNT]);

/* Once the job has ended: empties its pipes, and passes on what goes without waiting. */
void streams_end(struct streams *streams);

/* After that, puts a line of our own behind what the job wrote to that stream. */
void streams_add_line(struct streams *streams, int index, const char *line);

/*
 * Passes on all that is held, or notes a failure. A reader has until `deadline`, and after that for
 * as long as it keeps reading. The wait also ends when one of `interruptions`, or -1, is readable.
 */
void streams_flush(struct streams *streams, uint64_t deadline, const int interruptions[2]);

void streams_close(struct streams *streams);
