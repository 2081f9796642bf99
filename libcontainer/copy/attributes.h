/* What a file has beside its data. Each function changes only what differs. */
#pragma once

#include "copy/copy.h"

/* The owner and mode of a file, or an O_PATH descriptor's owner alone where `mode` is NULL. */
int attributes_set_access(int fd, struct owner owner, const mode_t *mode, struct error *err);

/* The times, unless the time of modification is the same. `fd` may be an O_PATH descriptor. */
int attributes_set_times(int fd, const struct stat *source, struct error *err);

/*
 * Makes the extended attributes of `to` equal to those of `from`, as far as the style keeps them
 * and its file system can hold them. A plain copy keeps no file capability.
 */
int attributes_mirror_extended(const struct copy *copy, int from, int to, struct error *err);

static inline bool is_same_mtime(const struct stat *a, const struct stat *b)
{
	return a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}
