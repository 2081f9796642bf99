/*
 * <sys/mount.h> with the mount calls that glibc has only from 2.36 on. This folder comes first on
 * the include path, so other files are written as for a new glibc. The calls are made directly
 * under every glibc, so that one build runs on all of them.
 */
#pragma once

#include_next <sys/mount.h>

#include <sys/syscall.h>
#include <unistd.h>

#ifndef FSOPEN_CLOEXEC
#include <linux/mount.h>
#endif

#define fsopen direct_fsopen
#define fspick direct_fspick
#define fsconfig direct_fsconfig
#define fsmount direct_fsmount
#define open_tree direct_open_tree
#define move_mount direct_move_mount
#define mount_setattr direct_mount_setattr

static inline int fsopen(const char *type, unsigned flags)
{
	return (int)syscall(SYS_fsopen, type, flags);
}

static inline int fspick(int dir, const char *path, unsigned flags)
{
	return (int)syscall(SYS_fspick, dir, path, flags);
}

static inline int fsconfig(int context, unsigned command, const char *key, const void *value,
			   int number)
{
	return (int)syscall(SYS_fsconfig, context, command, key, value, number);
}

static inline int fsmount(int context, unsigned flags, unsigned attributes)
{
	return (int)syscall(SYS_fsmount, context, flags, attributes);
}

static inline int open_tree(int dir, const char *path, unsigned flags)
{
	return (int)syscall(SYS_open_tree, dir, path, flags);
}

static inline int move_mount(int from_dir, const char *from, int to_dir, const char *to,
			     unsigned flags)
{
	return (int)syscall(SYS_move_mount, from_dir, from, to_dir, to, flags);
}

static inline int mount_setattr(int dir, const char *path, unsigned flags,
				struct mount_attr *attributes, size_t size)
{
	return (int)syscall(SYS_mount_setattr, dir, path, flags, attributes, size);
}
