/* Working on a container's files as its root, with the privilege of the host's. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Changes whom new files belong to, and keeps the capabilities that the kernel would drop. */
int file_ids_set(uid_t uid, gid_t gid, struct error *err);
