/*
 * Which binds are dangerous. A remap does not protect bound files: through the idmap, container
 * root has root's rights on them.
 */
#pragma once

#include "policy/facts.h"

/* How a container is to get a source. */
struct bind_use {
	bool writable;
	bool recursive; /* with the mounts below it */
	bool as_rootfs;
};

struct bind_judge *bind_judge_new(struct arena *arena, const struct host_facts *facts);

/* Why that is dangerous, as words that follow "which"; NULL when it is not. */
const char *bind_danger(struct bind_judge *judge, const struct source_facts *source,
			struct bind_use use);

/* Whether the policy lists the path for that use, dangerous or not. */
bool bind_is_allowed(const struct policy *policy, const char *path, bool writable);
