/*
 * A container's cgroup, the same on v2, v1 and hybrid hosts and under systemd.
 *
 *     cgroup_plan()  ->  (the caller records it)  ->  cgroup_create()  ->  cgroup_entry_open()
 *     ->  clone3(entry.clone_fd)  ->  cgroup_entry_join() or cgroup_adopt()  ->  cgroup_destroy()
 */
#pragma once

#include "base/host.h"
#include "policy/hardening.h"

enum cgroup_layout { CGROUP_NONE, CGROUP_V1, CGROUP_HYBRID, CGROUP_V2 };

struct cgroup_directory {
	const char *controllers; /* as in /proc/self/cgroup; NULL for the v2 hierarchy */
	const char *mount_point; /* of the hierarchy */
	const char *path;	 /* absolute, on the host */
	bool owned;		 /* false where the container only stays in the caller's cgroup */
};

struct systemd_unit {
	const char *name; /* NULL without the systemd driver */
	const char *slice;
	bool user; /* of the caller's own manager */
};

/* Directories of the resctrl file system, or NULL. */
struct rdt_groups {
	const char *control, *monitor;
	bool owned; /* `control` is the container's own, not a class that it shares */
};

/* Where a container's cgroup is. It holds no descriptor, and is saved with the container. */
struct cgroup {
	int layout; /* enum cgroup_layout */
	struct {
		LIST_OF(struct cgroup_directory);
	} directories;	   /* one for each of the host's hierarchies */
	const char *claim; /* tells this container from another with the same path */
	bool rootless;
	struct systemd_unit unit;
	struct rdt_groups rdt;
};

extern const struct json_type cgroup_type;

/* The host's layout, in at most two system calls. */
enum cgroup_layout cgroup_detect_layout(void);

struct cgroup_request {
	const char *id;
	const struct spec *spec; /* hardened */
	const struct traffic_policy *traffic;
	bool bans_swap; /* the policy does */
	bool systemd;
	bool rootless; /* a cgroup that cannot be made is an error only if a limit needs it */
	struct optional_u32 owner; /* host uid that a writable cgroup mount delegates it to */
};

/* Decides the paths, and refuses what cannot work, such as an occupied cgroup. Changes nothing. */
int cgroup_plan(struct arena *arena, struct host *host, const struct cgroup_request *request,
		struct cgroup *cgroup, struct error *err);

/* Makes the cgroup, with every limit and filter. After a failure, call cgroup_destroy(). */
int cgroup_create(struct arena *arena, const struct cgroup *cgroup,
		  const struct cgroup_request *request, struct error *err);

#define CGROUP_MAX_HIERARCHIES 20

/* A way in for a process that is about to be cloned. */
struct cgroup_entry {
	int clone_fd; /* for CLONE_INTO_CGROUP, or -1 */
	int tasks[CGROUP_MAX_HIERARCHIES];
	size_t task_count;
	bool needs_adoption; /* the child must wait until the parent's cgroup_adopt() is done */
};

/* For init, `init_pid` is 0 and `subgroups` NULL. For exec, they are the values of --cgroup. */
int cgroup_entry_open(struct arena *arena, const struct cgroup *cgroup, pid_t init_pid,
		      const struct strings *subgroups, struct cgroup_entry *entry,
		      struct error *err);

/* The single-threaded child joins the v1 hierarchies. */
int cgroup_entry_join(const struct cgroup_entry *entry, struct error *err);

void cgroup_entry_close(struct cgroup_entry *entry);

/* Puts a waiting child in. For init this does what cgroup_create() left; exec has no request. */
int cgroup_adopt(struct arena *arena, const struct cgroup *cgroup,
		 const struct cgroup_request *request, pid_t pid, struct error *err);

/* Whether the container has a cgroup that tells its processes from all others. */
bool cgroup_is_owned(const struct cgroup *cgroup);

/* Sets the quota and period to those in force. Without a CPU cgroup it leaves them alone. */
int cgroup_read_cpu(struct arena *arena, const struct cgroup *cgroup, struct cpu_resources *cpu,
		    struct error *err);

/* Changes the limits that `update` names, and no other. Device rules never change. */
int cgroup_update(struct arena *arena, const struct cgroup *cgroup, const struct resources *update,
		  struct error *err);

/* Returns once the cgroup is in that state. */
int cgroup_set_frozen(const struct cgroup *cgroup, bool frozen, struct error *err);

/* 1 or 0; a cgroup that is gone is not frozen. */
int cgroup_is_frozen(const struct cgroup *cgroup, struct error *err);

/* The processes in it and below it. */
int cgroup_processes(struct arena *arena, const struct cgroup *cgroup, struct ids *pids,
		     struct error *err);

/* Signals them all, even as they fork. SIGKILL also thaws. */
int cgroup_signal(const struct cgroup *cgroup, int signal, struct error *err);

/* Kills what is left, waits for it, and removes all that exists of the cgroup. */
int cgroup_destroy(const struct cgroup *cgroup, struct error *err);
