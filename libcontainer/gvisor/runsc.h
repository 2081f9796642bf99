/* Starting runsc, from a container's first stand-in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "gvisor/requests.h"
#include "spec/process.h"

#define OLDEST_RUNSC "20240729"

/* What runsc calls the one container that it runs. */
#define RUNSC_CONTAINER "guest"

/* What a guest program starts with: descriptors 0 to 2, so many more, and then its channel. */
struct guest_start {
	uint32_t extra_fds;
	int channel;
	bool terminal;
	uint64_t capabilities; /* a bit each */
};

/* Its command line. It sets those `limits` that are not 0; there may be none. */
struct strings guest_arguments(struct arena *arena, uint32_t channel, const int64_t *limits);

struct runsc_boot {
	int program; /* runsc */
	struct guest_start guest;
	const struct resource_limits *rlimits;
	const int64_t *limits; /* one for each enum request_kind below REQUEST_LIMITS */
	bool host_network;
	bool root_changes; /* from outside, though the container cannot write it */
};

/* Returns the sentry's pid once the guest program is started. The caller must be pid 1. */
pid_t runsc_boot(struct arena *arena, const struct runsc_boot *boot, struct error *err);

/* The line in which runsc or the sentry said why it gave up; NULL where there is none. */
const char *runsc_last_words(struct arena *arena);
