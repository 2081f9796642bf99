/* User namespaces as descriptors: to enter, and to idmap mounts through. */
#pragma once

#include "base/host.h"
#include "ids/maps.h"

/*
 * A new user namespace with no process in it. An unprivileged caller who maps more than its own
 * ids needs newuidmap and newgidmap. `proc` is from procfs_open().
 */
int user_namespace_make(const struct host *host, int proc, const struct id_maps *maps,
			struct error *err);

/*
 * For the host's root: the same, but owned by another uid. The kernel charges what is used inside,
 * such as inotify instances and pending signals, to the owner's quota too.
 */
int user_namespace_make_for(const struct host *host, int proc, const struct id_maps *maps,
			    uid_t owner, struct error *err);

/* The maps of the user namespace that a process is in. */
int user_namespace_read_maps(struct arena *arena, int proc, pid_t pid, struct id_maps *maps,
			     struct error *err);
