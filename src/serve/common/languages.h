/* The languages on offer: how each one's code is run, in which root and under which policy. */
#pragma once

#include "sandbox/job.h"
#include "serve/common/config.h"
#include "json/schema.h"

/* A step before the program, in a sandbox of its own. The program gets the /work that it leaves. */
struct compiler {
	struct strings command; /* empty for a language that has no such step */
	struct job_limits limits;
};

extern const struct json_type compiler_type;

struct language {
	const char *name;
	const char *file; /* where the code goes, in /work */
	struct strings command;
	const char *rootfs;  /* absolute, the image's too; NULL for a view of the host's /usr */
	struct image *image; /* held; or NULL */
	struct strings env;  /* NAME=VALUE */
	struct job_binds binds;
	struct policy policy;
	struct job_limits limits; /* the most that a job may ask for; 0 is no limit */
	struct compiler compiler;
};

/* The first has no name or file. It is for jobs that bring a command; its own never runs. */
struct languages {
	LIST_OF(struct language);
};

/*
 * Reads --languages, else /etc/redoubt/languages.json, else the built-in list, fetches the images
 * that the store lacks, and leaves out the languages whose programs a job could not run.
 */
int languages_load(struct arena *arena, const struct service_config *config,
		   struct languages *languages, struct error *err);

/* For a process that runs no job. An image's hold is a directory, which would lead out of a jail.
 */
void languages_release_images(const struct languages *languages);

/* NULL when there is none of that name. A NULL name finds the first. */
const struct language *languages_find(const struct languages *languages, const char *name);

/* A job in the language that asks for nothing of its own. It has no streams yet. */
struct job_description language_describe(const struct language *language);
