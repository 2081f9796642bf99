/* Reaching into a sandbox from outside, where it has a kernel of its own. */
#pragma once

#include "container/container.h"

/*
 * Whether its workload finds something of that kernel's where the host finds this open file: in
 * /proc, /sys or /dev. What the host has there belongs to the kernel's own processes.
 */
bool other_kernel_covers(const struct container *container, int file);

/* Whether its loopback is that kernel's too, and not that of its network namespace. */
bool other_kernel_has_loopback(const struct container *container);

/* As loopback_connect(), for such a one. Each connection counts as one of its processes. */
int other_kernel_connect(struct container *container, uint16_t port, struct error *err);
