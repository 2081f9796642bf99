/*
 * A container's lines in the audit log; docs/audit.md has their fields. Nothing here does any
 * work where no log is named. A line that the log does not take is the error CONTAINER_UNLOGGED.
 */
#pragma once

#include "container/container.h"
#include "container/usage.h"

#define AUDIT_FORMAT_VERSION 1

/* What only the process that watches a container knows. Each member may be NULL. */
struct audit_details {
	const char *client;
	const char *job;
	const char *execution;
	const struct text *code; /* its SHA-256 is logged... */
	bool log_code;		 /* ...and with this, the code itself */

	/* By the time that the container is deleted: */
	const char *verdict;
	const struct usage *usage;
};

/* The SHA-256 of a config that is not hardened yet, for its blueprint. NULL where no log is named.
 */
const char *container_audit_digest(const struct runtime *runtime, const struct spec *spec);

/* Just before its program starts. A failure stops the start. */
int container_audit_start(struct container *container, struct error *err);

/* Just before a later process runs. A failure stops it. */
int container_audit_exec(struct container *container, const struct process *process,
			 struct error *err);

/* When such a process has ended, by container->audit. `process` may be NULL. */
int container_audit_exec_end(struct container *container, const struct process *process,
			     struct optional_u32 wait_status, struct error *err);

/* Just before a "checkpoint" writes that image, or a "restore" runs it. A failure stops them. */
int container_audit_image(struct container *container, const char *event, const char *image,
			  struct error *err);

/* For a container whose blueprint has refusals, and which so was never made. */
int container_audit_refusal(struct container *container, struct error *err);

/* Before a change that can be logged only once it is made: whether the log would take a line. */
int container_audit_check(struct container *container, struct error *err);

/* After the limits have changed. Later lines have the new ones too. */
int container_audit_update(struct container *container, const struct resources *update,
			   struct error *err);

/*
 * Once its processes have ended, before its cgroup goes; also where it never started. A second
 * call adds no second line, and a transient container that never started gets none.
 */
int container_audit_end(struct container *container, struct error *err);
