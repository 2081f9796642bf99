/* The parts of job_configure(), each in the file of its name. */
#pragma once

#include "sandbox/job.h"

#define JOB_SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* job_process.c: the program's user, environment and resource limits. */
struct process *job_make_process(const struct runtime *runtime,
				 const struct job_description *description, uint64_t memory_bytes);

/* Gives the created container, whose root that is, the file that its environment may name. */
int job_put_node_preload(int root, const struct job_description *description, struct error *err);

/* job_mounts.c: the root and the mounts, for a spec that has its process. */
int job_add_mounts(struct runtime *runtime, const struct job_description *description,
		   struct spec *spec, struct policy *policy, struct error *err);
