/* A bind's source, for the child and the runtime alike. */
#pragma once

#include "rootfs/plan.h"

/* Only the very file that the policy judged. One in the root is resolved in `inside`. */
int source_open(const struct mount_step *step, int inside, struct error *err);

int source_clone(int source, const struct mount_step *step, struct error *err);
