/* Which namespaces a process makes and which it joins, held open from the plan to the launch. */
#pragma once

#include "ids/user_namespace.h"

enum { NAMESPACE_TYPES = 8 };

struct namespaces {
	int fresh; /* CLONE_NEW* flags, never the user namespace's */

	/* What to join, by a namespace's descriptor or a pidfd; and apart, the two that come later.
	 */
	struct namespace_join {
		int types;
		int fd;
	} joins[NAMESPACE_TYPES];
	size_t join_count;
	int cgroup;
	int user;

	/* The user namespace is a remap's: it owns none of the others, and is entered last. */
	bool user_comes_last;

	/*
	 * A new network namespace is the slowest to make. With this it is not among the fresh ones:
	 * the runtime makes it while the child mounts its root, and the child then enters it.
	 */
	bool network_comes_later;
	int root; /* to chroot to, for exec in a container without a mount namespace; or -1 */
};

#define NAMESPACES_NONE ((struct namespaces){.cgroup = -1, .user = -1, .root = -1})

/* Opens and checks those that the config names by path. A new user namespace is the caller's job.
 */
int namespaces_from_spec(const struct spec *spec, struct namespaces *namespaces, struct error *err);

/* Only where the runtime's own user namespace is to own the new network namespace. */
void namespaces_put_off_network(struct namespaces *namespaces);

/* Those of a running container, whose first process is `pid`. */
int namespaces_from_container(const struct spec *spec, bool remapped, pid_t pid, int pidfd,
			      struct namespaces *namespaces, struct error *err);

void namespaces_close(struct namespaces *namespaces);

/* Joins them, and the user namespace too unless it comes last. A pid namespace takes a fork. */
int namespaces_join(const struct namespaces *namespaces, struct error *err);

/* Once in its cgroup: the cgroup namespace, and a new time namespace with its offsets. */
int namespaces_finish(const struct namespaces *namespaces, const struct spec *spec, int proc,
		      struct error *err);
