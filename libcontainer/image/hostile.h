/* Looking at what a tool has made of an image. Its author may have chosen every name and mode. */
#pragma once

#include "base/host.h"
#include "base/text.h"

#define HOSTILE_MAX_DEPTH 256

/* Adds a regular file to `out`. Links are followed as if `root` were "/". Never blocks. */
int hostile_read(int root, const char *path, size_t limit, struct text *out, struct error *err);

/*
 * The bytes that a directory takes on disk, with all below it. Each entry counts as a small file at
 * least, so that a bound on bytes bounds inodes too. Beyond HOSTILE_MAX_DEPTH it is an error.
 */
int64_t hostile_measure(const char *path, struct error *err);

/*
 * Calls the function where no mode of the caller's own files is in its way, and returns what it
 * does. Without root that is a child, as root of a user namespace, so it can change no memory.
 */
int64_t hostile_as_owner(const struct host *host, int64_t (*function)(void *, struct error *),
			 void *argument, struct error *err);

/* What a child hands back, in memory that it shares with its parent. */
struct child_answer {
	int64_t value;
	struct error err;
};

/* NULL with the error. Its value is 0 at first. */
struct child_answer *child_answer_make(struct error *err);
void child_answer_free(struct child_answer **answer);

#define AUTO_ANSWER __attribute__((cleanup(child_answer_free)))

/* In a child: ends it with the parent that the pidfd names. Call it after any change of ids. */
int child_follow_parent(int parent, struct error *err);
