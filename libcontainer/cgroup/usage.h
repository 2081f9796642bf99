/* What a container has used, and news of its memory running out. Read it before cgroup_destroy().
 */
#pragma once

#include "cgroup/cgroup.h"

/* A value is absent where the host does not count it: nothing is guessed. */
struct cgroup_usage {
	struct optional_u64 cpu_ns;	 /* user and system */
	struct optional_u64 peak_memory; /* bytes, page cache included; v2 needs Linux 5.19 */
	struct optional_u64 peak_pids;	 /* tasks; needs Linux 6.1 */
	struct optional_u64 pids_denied; /* forks that the pid limit refused */
	struct optional_u64 oom_kills;	 /* processes, killed for any cgroup's lack or the host's */
};

void cgroup_read_usage(const struct cgroup *cgroup, struct cgroup_usage *usage);

/* Only the CPU time, in three system calls. */
int cgroup_read_cpu_time(const struct cgroup *cgroup, uint64_t *nanoseconds, struct error *err);

/* The memory of its processes now: no file's, not even a tmpfs's. 0 where it is not counted. */
uint64_t cgroup_read_anonymous_memory(const struct cgroup *cgroup);

/* All that is charged to it now. */
uint64_t cgroup_read_memory(const struct cgroup *cgroup);

/* Only that count of struct cgroup_usage. */
uint64_t cgroup_read_pids_denied(const struct cgroup *cgroup);

/* Poll `fd` for POLLIN, then call cgroup_oom_watch_read(). */
struct cgroup_oom_watch {
	int fd;
	int events; /* v2's memory.events */
	const struct cgroup_directory *directory;
	uint64_t kills;
};

int cgroup_oom_watch_open(const struct cgroup *cgroup, struct cgroup_oom_watch *watch,
			  struct error *err);

/*
 * 1 when memory has run out since the last call, else 0; never blocks. v1 tells just before the
 * kill, so `oom_kills` may lag. The error is ENOENT once the cgroup is gone.
 */
int cgroup_oom_watch_read(struct cgroup_oom_watch *watch, struct error *err);

void cgroup_oom_watch_close(struct cgroup_oom_watch *watch);
