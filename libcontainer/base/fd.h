/*
 * Descriptors. All of ours are close-on-exec, -1 means none, and a local one is closed by its
 * cleanup attribute unless fd_take() moves it out. Functions here fail with -1 and errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void fd_close(int *fd);

#define AUTO_CLOSE __attribute__((cleanup(fd_close)))

/* Moves ownership out of *fd. */
static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Closes *fd, and moves `replacement` into it. */
static inline void fd_replace(int *fd, int replacement)
{
	fd_close(fd);
	*fd = replacement;
}

int fd_write_all(int fd, const void *data, size_t size);
int fd_set_nonblocking(int fd);

/* Whether a read would return at once, if only with the end of the file. */
bool fd_has_input(int fd);

/* Closes every descriptor from `first` up but those in `keep`, which may hold -1. */
int fd_close_others(int first, const int *keep, size_t keep_count);

/* Opens /dev/null on any of 0, 1 and 2 that is closed, so that no file of ours lands there. */
int fd_fill_stdio(void);
