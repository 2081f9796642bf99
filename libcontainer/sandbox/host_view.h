/*
 * A job's default root: the host's /usr, and an /etc of our own that holds no secret. The root
 * itself is a skeleton of links, small files and mount points.
 */
#pragma once

#include "base/host.h"

struct host_view {
	const char *skeleton;
	struct strings binds; /* the host's paths, to be bound read-only in the same places */
	const char *hidden;   /* a directory in those that must be covered; or NULL */
};

/* `lasts` says that it is for a workspace. */
int host_view_prepare(struct arena *arena, const struct host *host, bool lasts,
		      struct host_view *view, struct error *err);

/* Whether the binds show that path, which is absolute and has no symbolic link in it. */
bool host_view_shows(const struct host_view *view, const char *path);
