/* A process's ids and capabilities. One routine sets them, for `create` and `exec` alike. */
#pragma once

#include "confine/confine.h"

struct credentials {
	struct user user;
	bool groups_may_be_fixed; /* in a user namespace that may deny setgroups() */
	uint64_t bounding, effective, inheritable, permitted, ambient; /* a bit a capability */
};

/* Leaves out, with a warning, the capabilities that the kernel or the caller lacks. */
int credentials_prepare(struct arena *arena, const struct host *host,
			const struct confine_request *request, struct credentials *credentials,
			struct error *err);

/* The kernel clears the parent-death signal when ids change. The process stays non-dumpable. */
int credentials_apply(const struct credentials *credentials, struct error *err);

/* Every capability that this build knows, by number, with a NULL name at the end. */
extern const struct named_value capability_names[];
