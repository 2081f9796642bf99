/*
 * The network of a container that has only loopback: one jailed, unprivileged process beside it.
 * It is an HTTP and SOCKS5 proxy on the container's loopback, which reaches the hosts of an
 * allow-list, and it carries connections from published ports of the host to the container's.
 * It ends with the container. This is the side of the commands that use it.
 *
 *     proxy_environment(), ports_listen()  ->  (create)  ->  proxy_start()  ->  proxy_stop()
 */
#pragma once

#include "cgroup/cgroup.h"
#include "proxy/access.h"
#include "proxy/environment.h"
#include "proxy/ledger.h"
#include "proxy/loopback.h"
#include "proxy/ports.h"

struct proxy_request {
	const struct host *host;
	const struct cgroup *cgroup; /* the container's; the proxy lives outside it */

	/* Where its files go: a directory that only the caller's user may enter, in both forms. */
	int dir;
	const char *path;

	int init;    /* a pidfd: the proxy ends when that process does */
	int network; /* the container's namespace; see loopback_open_namespace() */

	struct host_access access;
	struct published_ports ports; /* listening; the proxy takes copies */
};

/* A container with no allowed host and no published port gets no proxy. */
static inline bool proxy_is_needed(const struct host_access *access,
				   const struct published_ports *ports)
{
	return access->allowed.count || ports->count;
}

/*
 * Forks it, and returns a pidfd once it is jailed and listens. It outlives the caller. If it was
 * killed, call this again: the ledger carries on. The error is EALREADY while one runs.
 */
int proxy_start(const struct proxy_request *request, struct error *err);

/* Once the container has ended: waits a few seconds at most, while its last bytes are passed on. */
void proxy_await_end(int pidfd);

/* For its parent: ends and reaps it, so that its ports are free, and closes *pidfd, unless -1. */
void proxy_stop(int *pidfd);

/* The same for any process of that user, by the proxy's directory. It is no error if none runs. */
int proxy_end(const char *path, struct error *err);

/*
 * Replaces the lists of the proxy in that directory, and ends the connections that they no longer
 * allow. Any process of the same user may call it. The error is ESRCH where none runs.
 */
int proxy_set_access(const char *path, const struct host_access *access, struct error *err);
