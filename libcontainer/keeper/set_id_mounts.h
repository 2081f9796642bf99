/* The mounts of a container that no host user can reach, where a set-id file is harmless. */
#pragma once

#include "policy/hardening.h"

/* By id. A mount that is not listed counts as reachable, such as one that comes later. */
struct hidden_mounts {
	LIST_OF(uint64_t);
};

struct hidden_mounts hidden_mounts_find(struct arena *arena, const struct spec *spec,
					const struct hardening *hardening, int root);

/* Whether the open file is on one of them. */
bool hidden_mounts_hold(const struct hidden_mounts *mounts, int fd);
