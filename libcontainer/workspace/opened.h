/*
 * A workspace while a call works on it. For this folder alone.
 *
 * What lasts only while it is awake lies in the shared directory. Its container is
 * SHARED/workspaces/ID, and version 1 of the rest is in SHARED/stewards.v1/ID:
 *
 *     files/             a mount of the upper layer; see upper.h
 *     steward, holder    links that name those processes; see attendants.h
 *     steward.sock       see steward.h
 *     executions/NAME    a link for each that runs; see roster.h
 *
 * The proxy's files are there too. A copy into the workspace holds a shared lock on that directory.
 */
#pragma once

#include "workspace/stored.h"
#include "workspace/workspace.h"

#define MARK_AWAKE "awake"
#define MARK_PAUSED "paused"

struct workspace {
	struct arena arena;	/* holds this structure too */
	struct runtime runtime; /* the caller's, with that arena and the containers' root */
	struct workspaces all;	/* with that runtime */
	const char *id;
	int dir; /* on its rack */
	bool locked;
	const char *live_path;
	int live; /* or -1 */
	struct workspace_record record;
	struct container container; /* its dir is -1 where there is none */
};

/* Opens nothing. */
struct workspace *opened_new(const struct workspaces *all, const char *id) NEVER_NULL;

/* With its directory. The error for an unknown id is WORKSPACE_UNKNOWN. */
struct workspace *opened_find(const struct workspaces *all, const char *id, struct error *err);

/* Unlocks and frees it. Takes NULL too. */
void opened_close(struct workspace **workspace);

#define AUTO_WORKSPACE __attribute__((cleanup(opened_close)))

/* Returns 1, or without `wait` 0 where another has the lock. It may have been deleted meanwhile. */
int opened_lock(struct workspace *workspace, bool wait, struct error *err);
void opened_unlock(struct workspace *workspace);

int opened_read_record(struct workspace *workspace, struct error *err);

/* Looks for its container anew. Returns an enum container_status; with none, CONTAINER_STOPPED. */
int opened_look(struct workspace *workspace, struct error *err);

static inline bool status_is_awake(int status)
{
	return status == CONTAINER_RUNNING || status == CONTAINER_PAUSED;
}

/* The "/" of an awake one, with O_PATH. */
int opened_root(struct workspace *workspace, struct error *err);

/* Keeps its image, if any, while `holder` exists. It must exist before *image is closed. */
int opened_pin_image(struct workspace *workspace, const char *holder, struct image *image,
		     struct error *err);

bool opened_has_mark(const struct workspace *workspace, const char *mark);
int opened_set_mark(const struct workspace *workspace, const char *mark, bool present,
		    struct error *err);
