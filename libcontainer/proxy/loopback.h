/* Reaching a container's loopback from outside. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * Opens the network namespace of a process whose pid cannot be reused, such as an unreaped child.
 * Without root, the process must be dumpable, as a created container's is while it waits at its
 * gate. So open it then, and keep it.
 */
int loopback_open_namespace(pid_t pid, struct error *err);

/*
 * A non-blocking socket that is connected to a port of 127.0.0.1 or ::1 in that namespace. It needs
 * no proxy, and the ledger does not count it. The error is ECONNREFUSED where nothing listens,
 * ETIMEDOUT after 30 seconds for a server that takes no more, and EPERM for the proxy's own port.
 */
int loopback_connect(int network, uint16_t port, struct error *err);

/*
 * For a single-threaded process without the host's root: joins the user namespace that owns the
 * network namespace, without which it could not enter that. Does nothing for the host's root.
 */
int loopback_gain_entry(int network, struct error *err);

/* As loopback_connect(), for a thread that is in the namespace. -1 with errno. */
int loopback_dial(uint16_t port, uint64_t deadline);
