/* A container's two lines in the audit log. Both do nothing where its setup names no log. */
#pragma once

#include "container/container.h"

/* Just before its program starts. A failure stops the start. */
int container_audit_start(struct container *container, struct error *err);

/* Once its processes have ended, before its cgroup goes; also where it never started. */
int container_audit_end(struct container *container, struct error *err);
