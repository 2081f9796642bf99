/*
 * Workspaces: sandboxes that last. A workspace owns files, an id lease, a cgroup, a network and a
 * lifetime. Each command in it is an execution (sandbox/execution.h), which owns its streams, its
 * deadline and its verdict.
 *
 * While it is awake, a workspace is a container whose pid 1 does nothing, with its files in memory.
 * One that is put away has no process, and its files are on disk. Any use wakes it.
 *
 * There is no daemon and no handle: each call finds the workspace by its id, and first clears what
 * a killed process has left. Calls may wait for each other, and for files to be copied. What they
 * return lives in the runtime's arena, and they keep nothing else. The caller must be as for
 * container/container.h. The processes that a call starts outlive it, and are its children.
 */
#pragma once

#include "sandbox/execution.h"
#include "sandbox/job.h"

#define WORKSPACE_DEFAULT_POLICY "agent"
#define WORKSPACE_DEFAULT_IDLE_MS ((uint64_t)60 * 60 * 1000)

/* The code of the error for a workspace or a snapshot that does not exist. */
#define WORKSPACE_UNKNOWN EIDRM

/* The code of the error for an execution in a workspace that is paused. */
#define WORKSPACE_IS_PAUSED EHOSTDOWN

/* One collection of workspaces and snapshots. Others do not see them. */
struct workspaces {
	struct runtime *runtime;
	const char *store; /* absolute, on disk */
};

/* A `store` of NULL is the caller's own: /var/lib/redoubt, or for a user, one in XDG_DATA_HOME. */
int workspaces_init(struct runtime *runtime, const char *store, struct workspaces *all,
		    struct error *err);

struct workspace_description {
	/*
	 * Without its program and streams. Its limits on time and output are the defaults of the
	 * executions, for which 0 is none. Its policy is saved, and a later change to the file does
	 * not reach the workspace.
	 */
	struct job_description job;

	const char *id; /* up to 40 lower-case letters and digits; NULL for 20 random ones */
	const char *image_name; /* what job.image was called */
	const char *snapshot;	/* to start from, with its image, user and environment; or NULL */
	uint64_t idle_ms;	/* without use, before it is put away; 0 for the default */
	const char *cgroup;  /* a cgroupsPath to make its own below; NULL is beside the caller's */
	struct pairs labels; /* the caller's own */
};

/* Those that it would get. Whichever of memory and scratch space is left open follows the other. */
struct job_limits workspace_limits(struct arena *arena, const struct job_description *job);

/* Returns its id. A failure leaves nothing behind. */
const char *workspace_create(const struct workspaces *all,
			     const struct workspace_description *description, struct error *err);

enum workspace_state {
	WORKSPACE_RUNNING,
	WORKSPACE_PAUSED, /* awake or not: it runs nothing until it is resumed */
	WORKSPACE_PUT_AWAY,
};

const char *workspace_state_name(enum workspace_state state);

struct workspace_facts {
	const char *id;
	enum workspace_state state;
	const char *created; /* RFC 3339 */
	const char *policy;
	const char *image;    /* as it was named; or NULL */
	const char *snapshot; /* that it began from; or NULL */
	struct job_limits limits;
	struct job_binds binds;
	struct published_ports ports; /* with the host's that were chosen */
	struct pairs labels;
};

/* Changes nothing, and waits for nothing. */
int workspace_describe(const struct workspaces *all, const char *id, struct workspace_facts *facts,
		       struct error *err);

/* The ids, sorted. */
int workspace_list(const struct workspaces *all, struct strings *ids, struct error *err);

/* The whole id that a prefix stands for. One that begins no id comes back as it is. */
const char *workspace_find(const struct workspaces *all, const char *prefix, struct error *err);

/* What it uses now. All is 0 while it is put away, and asking does not wake it. */
struct workspace_load {
	uint64_t cpu_ns; /* since it woke */
	uint64_t memory_bytes;
	uint64_t scratch_bytes;
};

int workspace_measure(const struct workspaces *all, const char *id, struct workspace_load *load,
		      struct error *err);

struct workspace_command {
	struct strings args;
	struct strings env;	  /* NAME=VALUE, on top of the workspace's */
	const char *user;	  /* USER[:GROUP], by name or number; NULL for the workspace's */
	const char *workdir;	  /* relative to the workspace's; or NULL */
	struct job_limits limits; /* only time, CPU time and output; 0 for the workspace's own */

	bool terminal; /* which `input` and `output` are then connected to */
	struct console_size terminal_size;

	/*
	 * The three streams are pipes, which the program gets as they are, and which have no limit.
	 * The caller reads on after the end, for what is left in the background. With a terminal
	 * they are not used, and the caller takes execution_terminal().
	 */
	bool direct;

	/* As a job's. They must stay open until the execution is closed. */
	int input, output, errors;

	const char *client; /* for the audit log; may be NULL */
};

/*
 * Starts the program. The calling process is its watcher: if that dies before the program ends, the
 * execution is killed. A program that cannot be run ends with 126 or 127.
 */
struct execution *workspace_exec(const struct workspaces *all, const char *id,
				 const struct workspace_command *command, struct error *err);

/* For a `direct` pipe that is still open after the end: has it emptied from now on, and unread. */
void workspace_abandon_pipe(const struct workspaces *all, const char *id, int pipe);

/*
 * Copy a file or a tree as cp does, and as COPY_PLAIN in copy/copy.h has it. `path` is resolved
 * inside the workspace with the rights of its user, from its working directory. What is copied in
 * belongs to that user, and keeps all its symbolic links. The host's paths are absolute.
 */
int workspace_copy_in(const struct workspaces *all, const char *id, const char *source,
		      const char *path, struct error *err);
int workspace_copy_out(const struct workspaces *all, const char *id, const char *path,
		       const char *destination, struct error *err);

/* A TCP connection to a port of its loopback. It counts as use for as long as *use stays open. */
int workspace_connect(const struct workspaces *all, const char *id, uint16_t port, int *use,
		      struct error *err);

/* Freezes its processes, or lets them go on. Either returns 0 where it was so already, else 1. */
int workspace_pause(const struct workspaces *all, const char *id, struct error *err);
int workspace_resume(const struct workspaces *all, const char *id, struct error *err);

/* Ends its processes now, and writes its files to disk. */
int workspace_put_away(const struct workspaces *all, const char *id, struct error *err);

/* Each replaces the whole list. The hosts are as job.client_hosts, and hold at once. */
int workspace_set_labels(const struct workspaces *all, const char *id, const struct pairs *labels,
			 struct error *err);
int workspace_set_hosts(const struct workspaces *all, const char *id,
			const struct host_rules *hosts, struct error *err);

/* Ends its processes and destroys its files. Its snapshots stay. */
int workspace_delete(const struct workspaces *all, const char *id, struct error *err);

struct snapshot_request {
	const char *name;    /* letters, digits and "_+-."; one in use is the error EEXIST */
	uint64_t most_bytes; /* of the workspace's own files, or 0; above it the error is EFBIG */
	struct pairs labels;
};

/*
 * Saves its files, while its processes are frozen. There is never half a snapshot. The settings'
 * snapshot_store bounds them all.
 */
int workspace_snapshot(const struct workspaces *all, const char *id,
		       const struct snapshot_request *request, struct error *err);

struct snapshot_facts {
	const char *name;
	const char *created;
	const char *image; /* or NULL */
	uint64_t bytes;	   /* without those of the snapshot that its workspace began from */
	struct pairs labels;
};

int snapshot_describe(const struct workspaces *all, const char *name, struct snapshot_facts *facts,
		      struct error *err);

/* The names, sorted. */
int snapshot_list(const struct workspaces *all, struct strings *names, struct error *err);

/* Its files go once no workspace and no later snapshot stands on them. */
int snapshot_remove(const struct workspaces *all, const char *name, struct error *err);
