/*
 * Paths of the host's that we open after a workspace has run. Through a writable bind, it may have
 * put a symbolic link into any of them, which we would follow with the caller's rights.
 */
#pragma once

#include "workspace/stored.h"

/* For a new record: resolves the links in its root and in the sources of its binds. */
void host_paths_resolve(struct arena *arena, struct workspace_record *record);

/* Fails if one of those has a link in it again. */
int host_paths_check(const struct workspace_record *record, struct error *err);

/* A copy of its binds, which refuse a link that appears after that check. */
struct job_binds host_paths_binds(struct arena *arena, const struct workspace_record *record);

/* Opens an absolute path, and follows no link once that has entered a writable bind. */
int host_path_open(const struct workspace_record *record, const char *path, int flags,
		   struct error *err);
