/*
 * A remapped container's network and ipc namespaces are the host's, so CRIU neither saves what is
 * in them nor has the rights to put it back. This finds such state while the container can still go
 * on.
 */
#pragma once

#include "checkpoint/mount_roles.h"

/* After CRIU has written the image. The error, EPERM, names the policy. */
int unsavable_check(const struct subject *subject, const struct mount_roles *mounts, int image,
		    struct error *err);
