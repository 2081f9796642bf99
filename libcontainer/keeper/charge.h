/* What a keeper is given to look after. It has its own copy of all that this points to. */
#pragma once

#include "cgroup/cgroup.h"
#include "confine/confine.h"

struct charge {
	const char *path; /* the container's directory */
	int dir;
	const struct cgroup *cgroup;
	const struct spec *spec;
	const struct hardening *hardening;
	const struct confinement *confinement; /* NULL where no listener is going to come */
	bool own_pid_namespace;		       /* so all its processes end with init */

	bool is_watched; /* by its creator, who so sees its scratch space and its end */

	/* It has a deadline, or may yet be given one, and so must not outlive its keeper. */
	bool vital;

	/* The keeper is to be pid 1 of a namespace that the container's own is then made in. */
	bool encloses;

	/*
	 * For a keeper that replaces another, init's pidfd: it takes the container over as it is
	 * born, and nobody waits for that.
	 */
	const int *ward;

	/* May be NULL. It is freed after the adoption, and may hold all else that is named here. */
	struct arena *spent;
};
