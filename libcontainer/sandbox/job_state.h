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
	uint64_t bytes_copied_out;
	bool scratch_was_full, scratch_had_too_many_files;

	uint64_t deadline; /* once it runs */
	struct audit_details audit;
	struct job_result result;
};

/* Opens the scratch directories of the created container, and makes /work the job's own. */
int job_open_scratch(struct job *job, const struct job_description *description, struct error *err);

/* The kernel keeps no count of ENOSPC, and a program may tidy up before it ends: so look often. */
void job_check_scratch(struct job *job);

/* Adds the limits that job_check_scratch() found reached, as a result names them. */
void job_name_scratch_limits(const struct job *job, struct strings *limits_hit);

/* From scratch space, once the job has ended. */
void job_remove_mount_points(struct job *job);
