/* A directory for a test's files. */
#pragma once

#include "test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

struct scratch {
	const char *path;
	int dir;
};

static inline struct scratch scratch_make(struct arena *arena)
{
	const char *parent = getenv("TMPDIR");
	char *path = arena_printf(arena, "%s/redoubt.XXXXXX", parent ? parent : "/tmp");

	assert_non_null(mkdtemp(path));
	return (struct scratch){path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

static inline int scratch_unlink(const char *path, const struct stat *status, int type,
				 struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static inline void scratch_remove(struct scratch *scratch)
{
	close(scratch->dir);
	nftw(scratch->path, scratch_unlink, 16, FTW_DEPTH | FTW_PHYS);
}

#define AUTO_SCRATCH __attribute__((cleanup(scratch_remove)))
