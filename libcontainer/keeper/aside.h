/* A copy of the runtime that stays beside a container, after the command that made it has gone. */
#pragma once

#include "cgroup/cgroup.h"

/* At the top of the v2 hierarchy. It is made on first use, and stays. */
#define ASIDE_CGROUP "redoubt.keepers"

/*
 * As fork(), with CLONE_NEW* `flags`. Each side gets its end of a SEQPACKET socket in *channel.
 *
 * The child is outside the caller's cgroup, so stopping or freezing the caller's service leaves it
 * alone, and outside the container's, whose hierarchies `cgroup` names. Where the caller may not
 * put it elsewhere, as without root, it stays in the caller's.
 */
pid_t aside_fork(const struct cgroup *cgroup, int flags, int *channel, struct error *err);

/* Takes the name, blocks every signal, and lets go of the session and all but those descriptors. */
int aside_detach(const char *name, const int *keep, size_t keep_count, struct error *err);

/* Gives up every capability but those of the mask, for good. */
int aside_limit_privilege(uint64_t kept, struct error *err);

/* Rights of Landlock's on an open file, or on all below an open directory. */
struct file_grant {
	int fd;
	uint64_t rights;
};

struct file_grants {
	LIST_OF(struct file_grant);
};

/*
 * After that: its uid is still the caller's, so where the kernel has Landlock, it also gives up
 * every file but those below the directories, which it may only read and write.
 */
int aside_limit_files(const struct strings *directories, struct error *err);

/* The same, and it keeps the grants too. */
int aside_limit_files_granting(const struct strings *directories, const struct file_grants *grants,
			       struct error *err);
