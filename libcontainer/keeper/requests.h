/*
 * What commands ask of a keeper, on SEQPACKET connections. Each request gets one reply. A keeper
 * outlives an upgrade, so numbers and layouts here are only ever added to.
 */
#pragma once

#include <stdint.h>

#define KEEPER_SOCKET "keeper.sock" /* in the container's directory */

enum keeper_request_type {
	KEEPER_SURVEY = 1, /* before the adoption; with the container's root */
	KEEPER_ADOPT = 2,  /* once; with init's pidfd */
	KEEPER_LISTEN = 3, /* with a seccomp listener */
	KEEPER_START = 4,  /* once; with the milliseconds until the deadline, or 0 */
	KEEPER_COUNT_APART =
		5,	 /* with a file of one struct denials, for the next listener's calls */
	KEEPER_LOOK = 6, /* brings the tally up to date */
};

struct keeper_request {
	uint64_t type;
	uint64_t value;
};

struct keeper_reply {
	int32_t code; /* 0, or an errno value */
	char text[252];
};
