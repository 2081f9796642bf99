/*
 * What an engine sees at a container's rootfs while that runs on an overlay of ours: the
 * container's files as they are now, with the ids that the container sees.
 *
 * No mount can undo a remap on the kernels that most hosts have, and a second overlay on the same
 * layers would hold stale names. So a small process serves the view by FUSE. It sleeps unless the
 * engine looks, is shut into those files, and ends when the view is unmounted. If it is killed,
 * the engine gets errors, and never other data.
 */
#pragma once

#include "cgroup/cgroup.h"
#include "ids/maps.h"

struct view_request {
	int files;	  /* the container's, attached somewhere in the caller's namespace */
	const char *path; /* to cover */
	const struct cgroup *cgroup; /* the container's, which the server stays out of */
	const char *label;	     /* the mount label, where SELinux is on */

	/* NULL where the container has the caller's ids, so that a bind will do. */
	const struct id_maps *container;
	bool is_remap; /* the engine does not know of those maps */
};

int view_mount(const struct view_request *request, struct error *err);

/* Whether this host has what the server needs. */
int view_check(struct error *err);
