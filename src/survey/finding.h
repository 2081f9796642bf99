/* What the survey finds out about one container. Its JSON is that of `explain --all`. */
#pragma once

#include "json/schema.h"

enum obstacle_kind {
	OBSTACLE_REFUSAL,
	OBSTACLE_VOLUME,
	OBSTACLE_WRITE,
	OBSTACLE_SCRATCH,
	OBSTACLE_PROCESSES,
	OBSTACLE_ABI,
	OBSTACLE_JOB,	  /* what `untrusted` takes from all but a short job */
	OBSTACLE_UNKNOWN, /* something could not be seen, and is not taken for harmless */
};

extern const struct named_value obstacle_kinds[];

struct obstacle {
	int kind; /* enum obstacle_kind */
	const char *text;
	const char *path; /* in the container, or NULL */
};

/* A policy that does not fit. */
struct misfit {
	const char *policy;
	struct {
		LIST_OF(struct obstacle);
	} obstacles;
	const char *own_policy; /* the file that extends it past them all, or NULL */
};

struct finding {
	const char *engine, *id, *name, *pod, *runtime;
	const char *policy;	/* the strictest that fits; NULL with an error */
	const char *pod_policy; /* the same for all of its pod, which has one runtime */
	const char *error;
	struct optional_u64 processes, peak_processes; /* with their threads */
	struct {
		LIST_OF(struct misfit);
	} stricter;		/* the mildest first */
	struct strings notes;	/* what will differ, and stands in no policy's way */
	struct strings unknown; /* what could not be seen of this container */
};

extern const struct json_type finding_type;
