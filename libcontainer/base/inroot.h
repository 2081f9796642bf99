/*
 * Paths inside a tree that an adversary may change at any moment. The kernel resolves each one as
 * if `root` were "/", without magic links, and the caller goes on through the descriptor.
 * Functions here fail with -1 and errno.
 */
#pragma once

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/types.h>

/* openat2(), close-on-exec, repeated when a concurrent rename or mount interrupts it. */
int open_resolving(int dir, const char *path, int flags, mode_t mode, uint64_t resolve);

int inroot_open(int root, const char *path, int flags);

/*
 * Opens `path` with O_PATH. Where it is missing, first makes its parents and then, by the type in
 * `mode`, a directory or an empty file. A dangling link gets its target made, inside the root.
 */
int inroot_make(int root, const char *path, mode_t mode);

/* The same for a path that the caller has just found missing. */
int inroot_make_missing(int root, const char *path, mode_t mode);
