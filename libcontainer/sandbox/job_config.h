/* From a description to a container: what jobs and workspaces share. */
#pragma once

#include "rootfs/job_layers.h"
#include "sandbox/job.h"

#define JOB_SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/*
 * job_config.c: as job_configure(). With `layers` it is a workspace's container, and those are the
 * topmost layers of its root.
 */
int job_configure_with(struct runtime *runtime, const struct job_description *description,
		       const struct job_layers *layers, struct spec *spec, struct policy *policy,
		       struct error *err);

/* job_process.c: whom a program runs as, and in what kind of place. */
struct job_role {
	struct account account;
	uint64_t stack_bytes; /* 0 for the most */
	bool lasts;	      /* it is a workspace's */
};

/* The image's user, or else root; but for root nobody, where the policy says so. */
struct account job_account(const struct job_description *description);

/* A created container's user, in the host's ids. */
struct owner job_owner(const struct blueprint *blueprint);

struct host_access job_host_access(struct arena *arena, const struct job_description *description);

/* The program's user, environment and resource limits. */
struct process *job_make_process(const struct runtime *runtime,
				 const struct job_description *description,
				 const struct job_role *role);

/* Whether that environment names a file, which the second call puts into a created container. */
bool job_needs_node_preload(const struct job_description *description);
int job_put_node_preload(int root, struct error *err);

/* The same file as a bind, for a kernel that has a /dev of its own. The second call then leaves it.
 */
int job_provide_node_preload(const struct runtime *runtime, struct job_bind *bind,
			     struct error *err);

/* job_mounts.c: the root and the mounts, for a spec that has its process. */
int job_add_mounts(struct runtime *runtime, const struct job_description *description,
		   const struct job_layers *layers, struct spec *spec, struct policy *policy,
		   struct error *err);
