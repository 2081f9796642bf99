/*
 * Finding the engines' running containers, whatever runtime they use. No engine is asked. Each
 * container has a supervisor on the host, a shim of containerd's or a conmon, which leads to its
 * bundle.
 */
#pragma once

#include <sys/types.h>

#include "base/list.h"

struct running {
	const char *engine; /* docker, kubernetes, containerd, podman or crio */
	const char *id;
	const char *bundle;
	const char *name;	/* or NULL, where only the config tells */
	const char *runtime;	/* its program's name, or NULL */
	const char *supervisor; /* its pid, or NULL */
	pid_t pid;		/* of its first process; 0 where the runtime does not tell */
};

struct census {
	LIST_OF(struct running);
	struct {
		LIST_OF(uid_t);
	} other_users; /* whose supervisors were passed over */
};

int running_find(struct arena *arena, struct census *census, struct error *err);
