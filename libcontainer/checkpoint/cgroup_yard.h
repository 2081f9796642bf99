/*
 * The host's cgroup hierarchies, laid out as CRIU's --cgroup-yard wants them. Without that, CRIU
 * mounts each anew, and a new mount of cgroup2 clears options such as nsdelegate for the whole
 * host.
 */
#pragma once

#include "checkpoint/subject.h"

struct cgroup_yard {
	const char *path;	  /* NULL where a hierarchy is not mounted, so CRIU must mount it */
	struct pairs hierarchies; /* CRIU's name for each, and its top */
};

int cgroup_yard_plan(const struct subject *subject, struct cgroup_yard *yard, struct error *err);

/* After staging_enter(). Does nothing for a yard without a path. */
int cgroup_yard_lay_out(struct arena *arena, const struct cgroup_yard *yard, struct error *err);
