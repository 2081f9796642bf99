/*
 * An engine's configuration files. `root` is the directory that stands for "/", which may be a
 * node's as a container sees it. Paths are absolute, and symbolic links resolve inside `root`.
 */
#pragma once

#include "base/text.h"

/* A file's contents before and after, where NULL means no file. */
struct file_change {
	const char *path;
	const char *before;
	const char *after;
	const char *link; /* in place of both: a symbolic link to this is made */
};

struct file_changes {
	LIST_OF(struct file_change);
};

/* Sets *text to the contents, or to NULL where there is no such file. */
int config_read(struct arena *arena, int root, const char *path, const char **text,
		struct error *err);

/* Adds the paths that match, sorted. Only the last part of `pattern` may have wildcards. */
int config_glob(struct arena *arena, int root, const char *pattern, struct strings *paths,
		struct error *err);

/*
 * Saves the old contents in `directory` and returns the copy's path. An earlier copy is never
 * overwritten. Engines read every file among their drop-ins, so none may be left there.
 */
const char *change_back_up(struct arena *arena, int root, const struct file_change *change,
			   const char *directory, struct error *err);

/* Fails if the file's directory is closed to the caller, or read-only. */
int change_check_access(struct arena *arena, int root, const struct file_change *change,
			struct error *err);

/*
 * Makes the change in one step that survives a crash. A link stays one, and the file keeps its
 * owner, mode, ACL and label. It is an error if the file no longer holds `before`.
 */
int change_apply(struct arena *arena, int root, const struct file_change *change,
		 struct error *err);

/* The lines that go and come, after "-" and "+", safe on a terminal. */
const char *change_describe(struct arena *arena, const struct file_change *change) NEVER_NULL;
