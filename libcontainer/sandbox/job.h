/*
 * One program, run once in a fresh container that is built from a few settings, and a verdict on
 * how it ended.
 *
 *     job_prepare()  ->  job_tighten(), files in  ->  job_run()  ->  files out  ->  job_destroy()
 *
 * The process that prepares a job is its watcher: it must be single-threaded, must block or ignore
 * SIGPIPE, and takes the job with it if it dies. All that a job needs lives in the runtime's arena.
 */
#pragma once

#include "container/container.h"
#include "copy/placing.h"
#include "image/image.h"
#include "proxy/access.h"
#include "proxy/ports.h"
#include "sandbox/execution.h"
#include "sandbox/job_limits.h"

#define JOB_WORK_DIRECTORY "/work"
#define JOB_DEFAULT_POLICY "untrusted"

/* The job stands in for the source's owner and group there. */
struct job_bind {
	const char *source, *destination; /* both absolute */
	bool writable;
	bool as_stranger; /* instead, it has only the rights that any user has */
	bool is_resolved; /* a symbolic link in its source is an error */
};

struct job_binds {
	LIST_OF(struct job_bind);
};

/* Puts a bind that lies below another after it. */
void job_binds_sort(struct job_binds *binds);

struct job_description {
	const struct policy *policy;
	struct job_limits limits;  /* an administrator's: they replace the policy's, up or down */
	const char *rootfs;	   /* absolute; NULL for a view of the host's /usr */
	const struct image *image; /* in place of both, held by the caller; or NULL */
	struct strings args;
	struct strings env;  /* NAME=VALUE, on top of PATH, HOME, LANG and the image's */
	const char *workdir; /* NULL for the image's, or /work */
	struct job_binds binds;

	struct host_rules hosts; /* the administrator's, beside the policy's */
	const struct host_rules
		*client_hosts; /* a checked part of those, in their place; or NULL */
	struct published_ports ports;

	/*
	 * Stay the caller's, and are first touched by job_run(), which copies between them and the
	 * job's own from their offsets on. A memfd will do. An input of -1 is empty.
	 */
	int input, output, errors;
};

struct job;

/*
 * Gives the runtime the state directory of jobs, which no engine's containers share, unless
 * `keep_root`. Then clears away the jobs there whose watchers were killed.
 */
int job_runtime_init(struct runtime *runtime, bool keep_root, struct error *err);

/* The container that a description stands for: a settled spec, and the policy with its limits. */
int job_configure(struct runtime *runtime, const struct job_description *description,
		  struct spec *spec, struct policy *policy, struct error *err);

/*
 * Whether such a job finds the program by its PATH and may execute it. Symbolic links are followed
 * as the job would follow them.
 */
bool job_can_run(const struct job_description *description, const char *program);

/* Whether the host's file or directory lies in that rootfs, or with NULL in the host's view. */
bool job_can_see(const char *rootfs, const char *host_path);

/*
 * Builds and confines the container, up to the last step before the program. No clock runs yet.
 * A failure leaves nothing behind. A program that cannot be run is the job's own failure, later.
 */
struct job *job_prepare(struct runtime *runtime, const struct job_description *description,
			struct error *err);

/* The limits in force. Here too 0 is no limit. */
const struct job_limits *job_limits(const struct job *job);

/* With the host's ports that were chosen. */
const struct published_ports *job_ports(const struct job *job);

/* A pidfd, which stays the job's. It turns readable if a prepared job's container dies. */
int job_pidfd(const struct job *job);

/*
 * Lowers the limits that are not 0, before job_run(). One above the limit in force is the error
 * EPERM. Scratch space cannot change any more: that is the error ENOTSUP.
 */
int job_tighten(struct job *job, const struct job_limits *limits, struct error *err);

/*
 * Makes a file of the job's own, with its directories, before job_run(). `name` is relative to
 * /work; see job_name_is_valid(). The error is ENOSPC when scratch space is full.
 */
int job_put_file(struct job *job, const char *name, const void *data, size_t size, bool executable,
		 struct error *err);

/* Not empty, not absolute, not too long, and without "..". */
bool job_name_is_valid(const char *name);

struct job_run_options {
	int cancel;	   /* once it is readable or hung up, the job is killed; or -1 */
	int signals;	   /* a signalfd whose signals are passed on to the program; or -1 */
	bool holds_output; /* what cannot be passed on at once waits for execution_flush() */

	/* For the audit log. Each may be NULL, and its bytes must last until job_destroy(). */
	const char *client;
	const char *name;	 /* what the caller calls the job */
	const struct text *code; /* its SHA-256 is logged... */
	bool log_code;		 /* ...and with this, the code itself */
};

/* Starts the clock and the program, and returns when all of the job's processes have ended. */
int job_run(struct job *job, const struct job_run_options *options, struct job_result *result,
	    struct error *err);

/* Stays the job's. After job_run(), it has the output that is held. */
struct execution *job_execution(struct job *job);

/*
 * Adds a regular file below /work to `out`, after job_run(). The errors are ENOENT, ELOOP for a
 * symbolic link anywhere in the name, EINVAL for any other kind of file, and EFBIG above `limit`.
 */
int job_get_file(struct job *job, const char *name, size_t limit, struct text *out,
		 struct error *err);

/* Where a copy goes. */
struct job_target {
	struct placing place; /* its name is NULL for the source's own */
	struct inodes spared; /* files that are never replaced */
};

/*
 * Copy a file or a tree, as COPY_PLAIN in copy/copy.h does, before and after job_run(). `path` is
 * the job's: relative to /work, or absolute below /work or /tmp. No more data comes out in all than
 * scratch space holds. Where the target is a directory, the copy goes inside it, unless `path` ends
 * in a slash or is /work or /tmp: those are merged. Warnings about what does not come out are held
 * for execution_flush().
 */
int job_copy_in(struct job *job, const char *source, const char *path, struct error *err);
int job_copy_out(struct job *job, const char *path, const struct job_target *target,
		 struct error *err);

/* Before job_run(), copies the /work of another job, which has ended. Errors include ENOSPC. */
int job_inherit_work(struct job *job, struct job *earlier, struct error *err);

/* Whether the copies take the path. */
bool job_path_is_valid(const char *path);

/* Removes every trace of the job, whether it ran or not, and writes its last audit line. */
int job_destroy(struct job *job, struct error *err);
