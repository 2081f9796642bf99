/* The watcher that ends a container at its deadline, after the command that started it has gone. */
#pragma once

#include "container/container.h"

/* Returns the watcher's pidfd, once it is counting and has left the caller's session. */
int deadline_watch(const struct container *container, uint64_t milliseconds, struct error *err);
