/*
 * The thread whose call waits for an answer, and how a helper process comes to have its rights.
 * The helper ends after one call, so nothing here is closed or undone. Failure is -1 and errno.
 */
#pragma once

#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

struct caller {
	struct arena *arena;
	int proc; /* a procfs of our own pid namespace */
	int task; /* the thread's directory in it, which caller_open() opens */
};

/* Also joins its user namespace, from where even a keeper without privilege may look into it. */
int caller_open(struct caller *caller, int listener, const struct seccomp_notif *request);

/* Copies at most `size` bytes of its memory, and returns how many. */
ssize_t caller_read(const struct caller *caller, uint64_t address, void *buffer, size_t size);

/* One of its descriptors, or for AT_FDCWD its working directory, with O_PATH. */
int caller_descriptor(const struct caller *caller, int fd);

/*
 * Takes on its root, umask, ids, groups, effective capabilities, and AppArmor or SELinux label.
 * The functions above may not work afterwards.
 */
int caller_become(const struct caller *caller);
