/* What the files behind sandbox/job.h share, and nobody else sees. */
#pragma once

#include "container/audit.h"
#include "copy/copy.h"
#include "sandbox/job.h"
#include "sandbox/job_streams.h"

#define JOB_DEEPEST_NAME 64
#define JOB_DEEPEST_COPY 256

enum { SCRATCH_WORK, SCRATCH_TMP, SCRATCH_PLACES };

struct job {
	struct arena *arena;
	struct container container;
	struct job_limits limits;
	struct streams streams;

	/* Keep the files after the container's mounts have gone. -1 where a bind covers one. */
	int scratch[SCRATCH_PLACES];
	struct owner owner;	     /* the job's user, in the host's ids */
	struct strings mount_points; /* of the caller's binds */
	struct copy copied_out;

	struct audit_details audit;
	struct job_result result;
};

/* Opens the scratch directories of the created container, and makes /work the job's own. */
int job_open_scratch(struct job *job, const struct job_description *description, struct error *err);

bool job_scratch_is_full(const struct job *job);

/* From scratch space, once the job has ended. */
void job_remove_mount_points(struct job *job);

/* The container that a description stands for: a settled spec, and the policy with its limits. */
int job_configure(struct runtime *runtime, const struct job_description *description,
		  struct spec *spec, struct policy *policy, struct error *err);
