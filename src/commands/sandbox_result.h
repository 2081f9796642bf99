/* Where `sandbox --result` goes: a place that the job can neither write nor redirect. */
#pragma once

#include <sys/stat.h>

#include "sandbox/job.h"

struct result_target {
	const char *path; /* absolute; NULL for no file of our own opening */
	int stream;	  /* stdout or stderr, where it follows the job's output; or 0 */
	int fd;
	struct stat status; /* of the open file */
};

/* Refuses a file of ours that the job could reach through one of its writable binds. */
int sandbox_check_out_of_reach(const struct job_binds *binds, const char *path, struct error *err);

/*
 * The path of the file that the result would go to, also behind "-" or "/dev/fd/3"; or NULL for
 * none, as for a pipe. The arguments are those of result_target_open().
 */
const char *result_file(struct arena *arena, const char *name, const char *path);

/*
 * Opens the target and empties it, so it is called when nothing else can keep the job from running.
 * `name` is as the caller gave it, or NULL, and `path` is that made absolute.
 */
int result_target_open(const char *name, const char *path, struct result_target *target,
		       struct error *err);

int result_target_write(const struct result_target *target, struct execution *execution,
			struct error *err);

/*
 * What no copy of the job's may replace: the files of the result, of the audit log, of stdout and
 * of stderr, and the symbolic links in the first two paths.
 */
struct inodes sandbox_own_files(struct arena *arena, const struct result_target *target,
				const char *audit_log);

void result_target_close(struct result_target *target);
