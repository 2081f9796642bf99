/*
 * Which directories of its root a container's watched calls (confine/watched_calls.h) were aimed
 * at. The keeper only takes note: the call goes on whatever it finds, so a caller that changes its
 * path meanwhile fools no guard. The notes are in a file of the container's directory:
 *
 *     attempts.v1    pairs of paths, each ending in NUL; see writes_add_attempt()
 */
#pragma once

#include <linux/capability.h>
#include <linux/seccomp.h>

#include "layer/writes.h"

/* To read any caller's memory, and to follow its paths. */
#define ATTEMPTS_CAPABILITIES (1ULL << CAP_SYS_PTRACE | 1ULL << CAP_DAC_READ_SEARCH)

struct attempts {
	struct arena *arena;
	struct moves noted;
	size_t bytes;
	int file;
	int proc; /* a procfs of our own pid namespace */
	int root; /* the container's */
};

/* Makes the file, and returns a descriptor for the keeper. */
int attempts_make_file(int dir, struct error *err);

/* `call` is the number that the verdict carries. */
void attempts_note(struct attempts *attempts, int call, const struct seccomp_notif *request);

/* Adds what was noted to what writes_find() has found. */
void attempts_read(struct arena *arena, int dir, struct writes *writes);
