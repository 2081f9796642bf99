/*
 * A snapshot's files that lie where a mount of a new workspace must go. A snapshot never changes,
 * so they cannot be moved aside. The workspace begins with a mount point of its own on top of each.
 */
#pragma once

#include "workspace/opened.h"

/* Whether the snapshot has something other than a directory at a path, or on the way to it. */
bool snapshot_blocks(struct workspace *workspace, const char *path);

/*
 * Covers each such file, with a warning, and returns whether there was one. A symbolic link may
 * well lead to a good place, and is covered only `with_links`.
 */
bool covers_put(struct workspace *workspace, const struct spec *spec, bool with_links);
