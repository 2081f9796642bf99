/*
 * Copies of regular files and directories between the host and a job, either of whose trees the job
 * may have shaped. Below the names given, no symbolic link is followed and no mount is crossed.
 * Other kinds of file are left out with a warning, and only plain permission bits are kept.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define TREE_COPY_MAX_DEPTH 64
#define TREE_COPY_MAX_FILES 100000

/* Who gets what is made. All ones keep the caller's ids. */
struct owner {
	uid_t uid;
	gid_t gid;
};

#define OWNER_CALLER ((struct owner){(uid_t)-1, (gid_t)-1})

struct tree_copy {
	struct owner owner;
	uint64_t byte_limit;   /* holes and hard links count in full; above it the error is EFBIG */
	bool goes_on;	       /* past an entry that fails; the error is then the first one's */
	uint64_t bytes, files; /* so far */
};

/*
 * Copies the open file or directory `source` to the entry `name` of `dir`. A directory is merged
 * into one that is there, and a regular file replaces one. Anything else in the way is an error.
 */
int tree_copy(struct tree_copy *copy, int source, int dir, const char *name, struct error *err);

/* Opens a regular file or a directory for reading. ELOOP is a link, and EINVAL another kind. */
int tree_open(int dir, const char *path, struct error *err);

/* Opens a directory, after making what is missing of it and giving each level to the owner. */
int tree_make_directory(int dir, const char *path, struct owner owner, struct error *err);

/* Makes an empty file for writing, in place of a regular one that is there. */
int tree_make_file(int dir, const char *name, mode_t mode, struct owner owner, struct error *err);
