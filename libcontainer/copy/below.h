/* Steps inside a hostile tree. A symbolic link is the error ELOOP, and a mount the error EXDEV. */
#pragma once

#include "copy/copy.h"

int below_open(int dir, const char *path, int flags, struct error *err);

/* Describes an entry, be it a symbolic link, without opening it. A missing one has the mode 0. */
int below_look(int dir, const char *name, struct stat *status, struct error *err);

/* Opens a regular file or a directory for reading. Another kind is the error EINVAL. */
int below_open_readable(int dir, const char *path, struct error *err);

/* Opens a directory, after making what is missing of it. Each level is given to the owner. */
int below_make_directory(int dir, const char *path, struct owner owner, struct error *err);

/* Opens the parent of `dir`, which must still be the directory that `expected` describes. */
int below_open_parent(int dir, const struct stat *expected, struct error *err);

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool is_same_kind(const struct stat *a, const struct stat *b)
{
	return (a->st_mode & S_IFMT) == (b->st_mode & S_IFMT);
}
