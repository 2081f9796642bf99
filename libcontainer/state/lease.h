/*
 * Leases of id ranges, shared by every --root of the host. Version 1 of the format:
 *
 *     SHARED/leases.v1/next            the index where the next search begins; also the lock
 *     SHARED/leases.v1/UID/HOLDER      a link to the directory of a container that has the range
 *     SHARED/leases.v1/UID/pod.KEY     marks the range of a pod that has no process to ask
 *     CONTAINER/lease                  a link that holds "UID/HOLDER", made before all of those
 *
 * The search goes round the pool, so a range is not used again soon after it is released.
 */
#pragma once

#include "state/id_pool.h"

struct lease_request {
	const char *shared_directory;
	const struct id_pool *pool;
	const char *holder_path; /* the container's directory */
	int holder_dir;
	const struct id_range *wanted; /* a pod's range, to share if it is leased; or NULL */
	const char *pod;	       /* containers that give the same key share; or NULL */
};

int lease_take(const struct lease_request *request, struct id_range *range, struct error *err);

/* Does nothing where the container holds none. Its processes must have ended. */
int lease_release(const char *shared_directory, int holder_dir, struct error *err);
