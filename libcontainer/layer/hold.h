/*
 * A container's hold on an engine's layer: which one container may write it, and what must outlive
 * that container's processes. Holds are shared by every --root of the host. Version 1:
 *
 *     SHARED/layers.v1/KEY/            one layer's; also the lock
 *     SHARED/layers.v1/KEY/owner       a link to the directory of the container that has it
 *     SHARED/layers.v1/KEY/terms.json  struct hold_terms
 *     SHARED/layers.v1/KEY/upper       mounts: see enum hold_mount
 *     SHARED/layers.v1/KEY/files
 *     SHARED/layers.v1/unsaved/KEY     a link to a layer that could not take its scratch space
 *     CONTAINER/layer                  a link to SHARED/layers.v1/KEY, made before all of those
 */
#pragma once

#include "layer/terms.h"

struct hold_request {
	const char *shared_directory;
	const char *holder_path; /* the container's directory */
	int holder_dir;
	struct hold_terms terms;
};

/*
 * 1 with the hold, and 0 where another container has it. First saves what an earlier holder could
 * not, and fails if that is still so.
 */
int hold_take(const struct hold_request *request, struct error *err);

/* The rest do nothing for a container that has no hold. */

/* Keeps an unattached mount alive, and returns a descriptor of it in its place. */
int hold_keep(int holder_dir, enum hold_mount which, int tree, struct error *err);

/*
 * A dockerd that restarts under live-restore takes a view for no mount, and mounts the layer again
 * whenever it looks. That would be a second writer, and would destroy the first mount's work
 * directory. With that directory made a mount point, the kernel makes the new mount read-only.
 */
int hold_pin(int holder_dir, struct error *err);

/* Gives the container the files that its engine has put in. */
int hold_adopt(int holder_dir, struct error *err);

/* For a frozen container: makes the engine's layer true. */
int hold_save(int holder_dir, struct error *err);

/*
 * For one whose processes have ended: the same, and then uncovers the layer and lets go. Scratch
 * space that cannot be saved is a warning, and stays in memory for the layer's next container.
 */
int hold_release(const char *holder_path, int holder_dir, struct error *err);
