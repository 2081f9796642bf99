/* Starts a process in a container: its first one, or another. See channel.h for the protocol. */
#pragma once

#include "confine/confine.h"
#include "launch/hooks.h"
#include "launch/namespaces.h"
#include "launch/workload.h"
#include "rootfs/plan.h"

struct launch {
	struct arena *arena;
	const struct host *host;
	const struct spec *spec;
	const struct process *process; /* with no arguments, it exits where it would exec */
	const struct workload_options *options;
	const struct confinement *confinement;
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
	int gate;	       /* see gate.h; -1 where launch_release() starts the program */
	struct changes *notes; /* gets what building the container finds out */
};

/* Returns when the process is confined and one step from its exec. After a failure it is gone. */
int launch_process(const struct launch *launch, struct workload *workload, struct error *err);

/* Hands the process to its callers: the pid file, and the sockets that asked for it. */
int launch_announce(const struct workload_options *options, const struct workload *workload,
		    bool is_init, struct error *err);

/* Lets it go on to wait behind its gate, where it outlives the caller. */
int launch_park(struct workload *workload, struct error *err);

/* Lets it exec, and waits until it has. */
int launch_release(struct workload *workload, struct error *err);

/* Kills and reaps it, if it is there. */
void launch_abort(struct workload *workload);
