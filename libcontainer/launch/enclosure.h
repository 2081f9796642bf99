/*
 * A keeper's pid namespace, around the container's own; see keeper/deadline.h. Only a process that
 * is in a pid namespace can make another in it.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* As fork(). The child is in the pid namespace of the pidfd `enclosure`, unless that is NULL. */
pid_t enclosure_fork(const int *enclosure, struct error *err);
