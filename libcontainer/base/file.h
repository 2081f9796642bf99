/*
 * Files and directories of the host. Paths are relative to `dir`, which may be AT_FDCWD, and are
 * trusted: for a container's paths see base/inroot.h.
 */
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include "base/text.h"

/* Adds all that is left to read to `out`. More than `limit` bytes is the error EFBIG. */
int file_read_fd(int fd, size_t limit, struct text *out, struct error *err);
int file_read(int dir, const char *path, size_t limit, struct text *out, struct error *err);

/* Writes a value to an existing control file, such as a cgroup's, in one call. */
int file_write(int dir, const char *path, const char *value, struct error *err);

/* Creates a file that must not exist yet. Leaves none behind on failure. */
int file_create(int dir, const char *path, const void *data, size_t size, mode_t mode,
		struct error *err);

/* Replaces a file through a dot-file and a rename: a reader sees the old one or the new, whole. */
int file_replace(int dir, const char *path, const void *data, size_t size, mode_t mode,
		 struct error *err);

/* Opens a directory for reading, and first makes it and its parents where they are missing. */
int directory_open_or_make(const char *path, mode_t mode, struct error *err);

/* The names in a directory, sorted, without "." and "..". */
int directory_list(struct arena *arena, int dir, const char *path, struct strings *names,
		   struct error *err);

/* What a symbolic link holds; NULL with errno on failure. */
const char *link_read(struct arena *arena, int dir, const char *path);
