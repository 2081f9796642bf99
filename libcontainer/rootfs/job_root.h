/*
 * The root of a sandbox's job, where spec.root.is_jobs. It is a directory of scratch space, into
 * which the image's top directories are bound. A file can be renamed only within one mount, and so
 * it can pass between /tmp and /work.
 */
#pragma once

#include "rootfs/rootfs.h"

/* Takes the place of our overlay as rootfs->root, and of the binds of scratch space. */
int job_root_mount(struct rootfs *rootfs, struct error *err);

/*
 * For a mount point that is missing in a read-only bind: covers the last directory of `path` that
 * exists with an overlay, which takes mount points until the tree is sealed.
 */
int job_root_make_room(struct rootfs *rootfs, const char *path, struct error *err);
