/* The watcher that ends a container at its deadline, after the command that started it has gone. */
#pragma once

#include "container/container.h"

/* Returns once the watcher is counting, and is out of reach of the caller's signals. */
int deadline_watch(const struct container *container, uint64_t milliseconds, struct error *err);
