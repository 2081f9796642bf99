/*
 * A container's life: create, start, exec, signal, pause, update, delete. Every program of ours
 * goes through here. The caller must be single-threaded, must not ignore SIGCHLD, and must ignore
 * or block SIGPIPE.
 */
#pragma once

#include "container/record.h"
#include "keeper/keeper.h"
#include "launch/hooks.h"
#include "launch/workload.h"
#include "state/store.h"

/* What holds for every container that one caller handles. */
struct runtime {
	struct arena *arena;
	struct host host;
	const char *root; /* absolute; holds a directory for each container */
	const char *audit_log;
	bool systemd_cgroup;
	bool rootless_cgroups; /* see struct cgroup_request */

	/* The program's own, for runtime_protect_binary(). NULL where it cannot begin again. */
	char **argv;
	bool binary_is_safe; /* from every container */
};

/* With the defaults for this caller. */
int runtime_init(struct arena *arena, struct runtime *runtime, struct error *err);

/*
 * Keeps containers, `remapped` or not, from writing the program's binary; see launch/binary.h. That
 * may execute the program anew with runtime->argv, and is an error without them.
 *
 * container_create() and container_exec() call this, so all that comes before them must be safe to
 * do twice. A program for which it is not calls this first.
 */
int runtime_protect_binary(struct runtime *runtime, bool remapped, struct error *err);

enum container_status {
	CONTAINER_CREATING,
	CONTAINER_CREATED,
	CONTAINER_RUNNING,
	CONTAINER_PAUSED,
	CONTAINER_STOPPED,
};

const char *container_status_name(enum container_status status);

struct container {
	struct runtime *runtime;
	const char *id;
	int dir;	/* its directory under the root */
	bool locked;	/* against other commands that change it */
	bool transient; /* and made by this process, which keeps the lock as its sign of life */
	struct summary summary;	     /* all zeroes where no file of the record could be read */
	const char *damage;	     /* why the summary could not be read, or NULL */
	struct blueprint *blueprint; /* NULL until container_blueprint() */

	struct keeper keeper;
	const struct tally *tally; /* NULL until container_tally() has found one */

	/* For the process that created it; others get only init.pidfd, from container_status(). */
	struct workload init;
	struct optional_u32 wait_status;
	struct audit_details *audit; /* see container/audit.h; may be NULL */
};

#define CONTAINER_NONE ((struct container){.dir = -1, .keeper = KEEPER_NONE, .init = WORKLOAD_NONE})

/* Lets go of the handle; the container stays. */
void container_close(struct container *container);

#define AUTO_CONTAINER __attribute__((cleanup(container_close)))

struct container_request {
	const char *id;
	const char *bundle;    /* absolute */
	struct spec *spec;     /* settled; hardened in place */
	struct policy *policy; /* tightened in place */
	struct workload_options workload;
	struct audit_details *audit;
	bool no_pivot;
	bool no_new_keyring;
	bool notify_socket; /* bind the directory "notify" of the container's on /run/notify */

	/* This process calls container_start() itself; no other can. It stays locked until then. */
	bool started_by_caller;

	/* The caller deletes the container, and keeps the lock until then; see container_sweep().
	 */
	bool transient;
};

/*
 * Hardens, plans and builds the container, up to the last step before its program. A failure
 * leaves nothing behind. Where the program cannot be found or run, the code is ENOENT or EACCES
 * and the text begins with "exec: ".
 */
int container_create(struct runtime *runtime, const struct container_request *request,
		     struct container *container, struct error *err);

/*
 * Plans as container_create() does, fails where that plan fails, and makes nothing. Even then it
 * gives what the policy changed and refused. A refusal is the error EPERM.
 */
int container_explain(struct runtime *runtime, const struct container_request *request,
		      struct hardening *hardening, struct changes *changes, struct error *err);

/* Undoes the container_create() under way, if any: for a program that is out of memory. */
void container_abandon(void);

enum container_access {
	CONTAINER_READ,
	CONTAINER_CHANGE, /* waits for the lock */
};

/* The error for an unknown id is CONTAINER_UNKNOWN. A damaged record is no error: see `damage`. */
int container_open(struct runtime *runtime, const char *id, enum container_access access,
		   struct container *container, struct error *err);

/* The code of any call's error for a container that does not exist, or no longer. */
#define CONTAINER_UNKNOWN STORE_UNKNOWN

/* Fails for a damaged record, and for a directory that `create` left without any. */
int container_check_record(const struct container *container, struct error *err);

int container_lock(struct container *container, struct error *err);
void container_unlock(struct container *container);

/* 1 with the lock, 0 where another command has it. */
int container_try_lock(struct container *container, struct error *err);

/* The ids under the root, sorted. */
int container_list(struct runtime *runtime, struct strings *ids, struct error *err);

/* The container's directory. */
const char *container_path(const struct container *container);

/* Reads the rest of the record, once. */
struct blueprint *container_blueprint(struct container *container, struct error *err);

/* An enum container_status, as it is now. */
int container_status(struct container *container, struct error *err);

/* As hooks get it. */
struct oci_state container_oci_state(const struct container *container,
				     enum container_status status);

/* The code of an error that only says that the audit log took no line. */
#define CONTAINER_UNLOGGED ECOMM

/*
 * Lets a created container run its program, unlocks it, and runs the poststart hooks. The deadline
 * counts from after the audit line. A created container that cannot start is left stopped, and one
 * whose hook fails is deleted, as the specification says.
 */
int container_start(struct container *container, struct error *err);

struct exec_request {
	struct process *process; /* validated; hardened in place */
	struct workload_options workload;
	struct strings subgroups;
	bool ignore_paused;
};

/*
 * The process that the container was made for, as a pattern for another. It protects the binary, so
 * that the caller may go on to read what can be read only once.
 */
int container_exec_pattern(struct container *container, struct process *process, struct error *err);

/*
 * Readies another process in the container, under the saved policy, and unlocks the container.
 * workload_release() then lets it run, and workload_abort() ends it.
 */
int container_exec(struct container *container, const struct exec_request *request,
		   struct workload *workload, struct error *err);

/* To init, or with `all` to every process. */
int container_signal(struct container *container, int signal, bool all, struct error *err);

int container_pause(struct container *container, struct error *err);
int container_resume(struct container *container, struct error *err);

/* Changes the limits that `update` names, under the saved policy. */
int container_update(struct container *container, struct resources *update, struct error *err);

/* For its creator: reaps init, and returns the program's wait status. */
int container_wait(struct container *container, struct error *err);

/*
 * What its keeper saw, once init has ended; its creator calls container_wait() first. NULL where it
 * had none, or that cannot be read.
 */
const struct tally *container_tally(struct container *container);

/*
 * Removes every trace of it, and runs the poststop hooks. Without `force`, a running or paused
 * container is an error. Where something cannot be removed, the record stays for another try.
 */
int container_delete(struct container *container, bool force, struct error *err);

/* Deletes the transient containers under the root whose creators have gone. */
int container_sweep(struct runtime *runtime, struct error *err);
