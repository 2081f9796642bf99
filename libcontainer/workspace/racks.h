/*
 * Where workspaces and snapshots lie on disk. Version 1 of the format, below STORE/workspaces.v1:
 *
 *     all/ID/workspace.json   the record; see stored.h
 *     all/ID/files/           the upper layer of its overlay, as it was last put away
 *     all/ID/awake, paused    empty marks
 *     snapshots/NAME.json     a snapshot is there once this is
 *     layers/LAYER/           a snapshot's upper layer, which never changes
 *     pending/NAME/           what is being made or destroyed
 *
 * Layers have the workspace's own ids. A lock on all/ID orders the calls on that workspace. A
 * pending directory that nobody has locked is what a killed process left, and is destroyed.
 */
#pragma once

#include "workspace/workspace.h"

#define RACK_WORKSPACES "all"
#define RACK_SNAPSHOTS "snapshots"
#define RACK_LAYERS "layers"
#define RACK_PENDING "pending"

/* `name` may be NULL, for the rack itself. */
const char *rack_path(struct arena *arena, const struct workspaces *all, const char *rack,
		      const char *name);

/* Makes it where it is missing. */
int rack_open(const struct workspaces *all, const char *rack, struct error *err);

/* Sorted. A rack that is missing is empty. */
int rack_list(struct arena *arena, const struct workspaces *all, const char *rack,
	      struct strings *names, struct error *err);

/* Opens a rack with a lock of flock(), which lasts until it is closed. */
int rack_lock(const struct workspaces *all, const char *rack, int operation, struct error *err);

/* Makes a pending directory, and returns it locked. */
int rack_claim_pending(const struct workspaces *all, const char *name, struct error *err);

/* Locks a directory that is open. Returns 0 where another has it and `wait` is false, else 1. */
int rack_lock_entry(int dir, bool wait, struct error *err);

/* 20 random letters and digits. */
const char *rack_new_name(struct arena *arena);

/* Whether it is spelled as the id of a workspace is. */
bool workspace_id_is_valid(const char *id);

/* The error for a snapshot that does not exist is WORKSPACE_UNKNOWN. */
struct snapshot_record;
int rack_read_snapshot(struct arena *arena, const struct workspaces *all, const char *name,
		       struct snapshot_record *record, struct error *err);

/* The file of a snapshot's record; NULL with the error for a name that none can have. */
const char *snapshot_file_name(struct arena *arena, const char *name, struct error *err);
