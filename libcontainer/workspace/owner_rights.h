/*
 * Work on a workspace's files from outside. Without root they are all the caller's, but a mode can
 * still keep their owner out, where the workspace's own root got in.
 */
#pragma once

#include "base/host.h"

typedef int owners_work(void *context, struct error *err);

/*
 * Calls `work` with the right to pass any mode on the caller's files. Without root that is in a
 * child, and only the `size` bytes at `context` come back.
 */
int with_owner_rights(const struct host *host, owners_work *work, void *context, size_t size,
		      struct error *err);

/* copy_remove(), with those rights. */
int owner_remove(const struct host *host, int dir, const char *name, struct error *err);
