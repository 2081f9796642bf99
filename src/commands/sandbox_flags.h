/* The command line of `sandbox`, and what it asks for. */
#pragma once

#include "commands/command.h"
#include "sandbox/job.h"

enum sandbox_limit {
	LIMIT_TIMEOUT,
	LIMIT_CPU_TIME,
	LIMIT_MEMORY,
	LIMIT_CPUS,
	LIMIT_PIDS,
	LIMIT_SCRATCH,
	LIMIT_OUTPUT,
	LIMIT_COUNT,
};

struct sandbox_options {
	const char *limits[LIMIT_COUNT];
	const char *policy, *rootfs, *workdir, *result, *audit_log;
	struct strings env, read_only, writable, copy_in, copy_out;
};

extern const struct flag sandbox_flags[];

struct sandbox_copy {
	const char *host, *job; /* the paths on either side; the host's is absolute */
	int dir;		/* for a copy out, the parent of `host` once it is open */
	bool has_destination;
	bool to_directory; /* the destination ends in a slash */
};

struct sandbox_copies {
	LIST_OF(struct sandbox_copy);
};

struct sandbox_request {
	struct job_description job; /* without its policy and streams */
	struct sandbox_copies in, out;
	const char *result; /* absolute; or NULL */
};

/* A bad value is refused with its flag's name and an example. */
int sandbox_read_flags(struct invocation *call, struct sandbox_request *request, struct error *err);

/* "the time limit of 10 s; --timeout raises it", for a name in a result's limits_hit. */
const char *sandbox_describe_limit(struct arena *arena, const struct job_limits *limits,
				   const char *name);
