/*
 * What a keeper has seen of its container. It counts in a file of the container's directory that it
 * has mapped, so the count can be read at any time, and is there however the keeper ends.
 */
#pragma once

#include "base/clock.h"
#include "cgroup/usage.h"
#include "confine/denials.h"

#define TALLY_VERSION 2

/* Why the keeper ended the container, where that was not for its deadline. */
enum ended_by { ENDED_BY_ITSELF, ENDED_BY_DISK, ENDED_BY_NETWORK };

/* What scratch space was seen to lack. */
enum { FULL_OF_BYTES = 1 << 0, FULL_OF_FILES = 1 << 1 };

/* As it is stored, in the host's byte order. Moments are those of clock_now(), and 0 until then. */
struct tally {
	uint32_t version;
	int32_t keeper_pid;
	uint64_t keeper_start_time;
	uint64_t started;
	uint64_t deadline;  /* NO_DEADLINE for none */
	uint64_t ended;	    /* stays 0 where the keeper is killed first */
	uint32_t timed_out; /* 1 once the keeper ends the container for its deadline */
	uint32_t lapsed;    /* 1 once it is known that a keeper died before its container */
	uint32_t ended_by;  /* enum ended_by */
	uint32_t scratch_full;
	int32_t wait_status;	 /* of init, where the kernel tells; else -1 */
	uint32_t counts_denials; /* 1 where a filter reports them */
	struct cgroup_usage
		usage; /* only where systemd removes the cgroup as soon as it is empty */
	struct denials denials;
};

#define TALLY_EMPTY                                                                                \
	((struct tally){.version = TALLY_VERSION, .deadline = NO_DEADLINE, .wait_status = -1})

/* Makes the file, in place of any earlier one, and maps it. A fork shares it. */
struct tally *tally_make(int dir, const struct tally *first, struct error *err);

void tally_unmap(struct tally **tally);

/* 1 with a copy, or 0 where the container has no keeper. */
int tally_read(int dir, struct tally *tally, struct error *err);
