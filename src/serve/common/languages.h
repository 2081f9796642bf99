/* The languages on offer: how each one's code is run, in which root and under which policy. */
#pragma once

#include "sandbox/job.h"
#include "serve/common/config.h"

struct language {
	const char *name;
	const char *file; /* where the code goes, in /work */
	struct strings command;
	const char *rootfs; /* absolute; NULL for a view of the host's /usr */
	struct policy policy;
	struct job_limits limits; /* the most that a job may ask for; 0 is no limit */
};

/* The first has no name or file. It is for jobs that bring a command; its own never runs. */
struct languages {
	LIST_OF(struct language);
};

/*
 * Reads --languages, else /etc/redoubt/languages.json, else the built-in list, and leaves out
 * the languages whose programs a job could not run.
 */
int languages_load(struct arena *arena, const struct service_config *config,
		   struct languages *languages, struct error *err);

/* NULL when there is none of that name. A NULL name finds the first. */
const struct language *languages_find(const struct languages *languages, const char *name);
