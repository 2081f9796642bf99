/* The facts about the caller and its host that every layer plans with. Reading changes nothing. */
#pragma once

#include <sys/types.h>

#include "base/mount_table.h"

struct host {
	struct arena *arena;
	uid_t uid; /* effective */
	gid_t gid;
	bool initial_user_namespace;
	bool privileged;	   /* root in the initial user namespace */
	struct mount_table mounts; /* empty until host_mounts(), unless a test has filled it */
};

int host_probe(struct arena *arena, struct host *host, struct error *err);

/* The caller's mount table, read at the first call. */
const struct mount_table *host_mounts(struct host *host, struct error *err);

/*
 * Where the caller's leases and caches live, whatever --root is: /run/redoubt.d for root, else
 * $XDG_RUNTIME_DIR/redoubt.d. NULL when there is no such place. It may not exist yet.
 */
const char *host_shared_directory(const struct host *host);

/*
 * Where what must outlast a reboot lives: /var/lib/redoubt for root, else redoubt in
 * $XDG_DATA_HOME or ~/.local/share. It may not exist yet.
 */
const char *host_lasting_directory(const struct host *host, struct error *err);

/*
 * Whether $REDOUBT_WITHOUT, a list with commas, names a feature of newer kernels. This is how a
 * test reaches the path that older kernels take; no such path confines less.
 */
bool host_pretends_to_lack(const char *feature);
