/* What to launch: all that the runtime has decided, which both sides of a launch read. */
#pragma once

#include "confine/confine.h"
#include "launch/hooks.h"
#include "launch/namespaces.h"
#include "launch/stand_in.h"
#include "launch/workload.h"
#include "rootfs/plan.h"

/* The caller's own work, which is done while the child does its. A failure ends the launch. */
struct meanwhile {
	void *context;
	int (*at_birth)(void *context, struct error *err);

	/* The child's mounts are final and apart from the host's, and its root is reported. */
	int (*at_root)(void *context, struct error *err);
};

struct launch {
	struct arena *arena;
	const struct host *host;
	const struct spec *spec;
	const struct process *process; /* with no arguments, it exits where it would exec */
	const struct workload_options *options;
	const struct confinement *confinement;
	const struct stand_in *stand_in; /* NULL where the host's kernel runs the program */
	const struct namespaces *namespaces;
	const struct cgroup *cgroup;
	const struct strings *subgroups; /* for exec */
	struct oci_state state;		 /* for exec, with init's pid */
	int proc;			 /* from procfs_open() */
	int container_dir;		 /* whose lock the child must not keep */

	/* For the first process only; else NULL, false and -1. */
	const struct rootfs_plan *rootfs;
	const struct cgroup_request *cgroup_request;
	const struct id_maps *remap;
	bool forbid_namespaces;
	bool owns_mounts;     /* the remap's user namespace gets a copy of the mount namespace */
	const int *enclosure; /* a pidfd: the container's pid namespace is made in that process's */
	int gate;	      /* see gate.h; -1 where workload_release() starts the program */
	struct changes *notes; /* gets what building the container finds out */
	const struct meanwhile *meanwhile;
};
