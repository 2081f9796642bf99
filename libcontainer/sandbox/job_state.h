/* What the files behind sandbox/job.h share, and nobody else sees. */
#pragma once

#include "container/audit.h"
#include "copy/copy.h"
#include "sandbox/execution_state.h"
#include "sandbox/job.h"

#define JOB_DEEPEST_NAME 64
#define JOB_DEEPEST_COPY 256

enum { SCRATCH_WORK, SCRATCH_TMP, SCRATCH_PLACES };

struct job {
	struct execution execution;
	struct arena *arena;
	struct container container;
	struct published_ports ports;
	int proxy; /* a pidfd, or -1 */

	/* Keep the files after the container's mounts have gone. -1 where a bind covers one. */
	int scratch[SCRATCH_PLACES];
	struct owner owner;	     /* the job's user, in the host's ids */
	struct strings mount_points; /* of the caller's binds */
	uint64_t bytes_copied_out;
	struct audit_details audit;
};

extern const struct execution_ways job_ways;

/* Opens the scratch directories of the created container, and makes /work the job's own. */
int job_open_scratch(struct job *job, const struct job_description *description, struct error *err);

/* From scratch space, once the job has ended. */
void job_remove_mount_points(struct job *job);
