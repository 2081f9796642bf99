/*
 * A workspace's own files are the upper layer of its overlay. While it is awake, that is a tmpfs,
 * which caps them. It must outlast any of our processes, so it is mounted on the host too. A caller
 * without root cannot do that, and there a process, the holder, keeps it open beside the steward.
 */
#pragma once

#include "workspace/opened.h"

/* Where they are saved, in the workspace's directory on its rack. */
#define SAVED_FILES "files"

/* Takes over the upper layer of the container that was just created. */
int upper_hold(struct workspace *workspace, struct error *err);

/* Starts another holder where one is needed and has been killed. */
int upper_provide_holder(struct workspace *workspace, struct error *err);

const char *upper_mount_point(struct workspace *workspace);

/* The error is ENOENT where nothing holds it. */
int upper_open(struct workspace *workspace, struct error *err);

/* After this they are gone from memory, once no process has them open. */
int upper_release(struct workspace *workspace, struct error *err);

/*
 * Copies them, from memory or else as they were saved, into the new directory `name` of `dir`,
 * unflushed. No process of the workspace may be running. A `byte_limit` of 0 is none.
 */
int upper_copy(struct workspace *workspace, int dir, const char *name, uint64_t byte_limit,
	       uint64_t *bytes, struct error *err);

/* Removes what a process left that was killed while it saved them. */
int upper_drop_draft(struct workspace *workspace, struct error *err);

/* Replaces what was saved, whole or not at all. Does nothing where none are in memory. */
int upper_save(struct workspace *workspace, struct error *err);
