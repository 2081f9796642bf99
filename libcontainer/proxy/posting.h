/* What a proxy's process is given. */
#pragma once

#include "base/host.h"
#include "proxy/access.h"
#include "proxy/ledger.h"
#include "proxy/ports.h"

struct posting {
	const struct host *host;
	struct host_access access;
	struct published_ports ports;
	struct ledger *ledger;
	int init, network; /* as in struct proxy_request */

	/*
	 * A bound SEQPACKET socket, where the proxy itself listens so that the kernel names it.
	 * Each connection brings a byte with a file that holds a host_access as JSON, and gets a
	 * struct error back, whose code is 0 once that is in force.
	 */
	int door;

	int channel; /* gets one struct error, whose code is 0 once the proxy is ready */
};

/*
 * Becomes the proxy. A thread's sockets are made in its own network namespace, so there are two
 * that take calls: the first stays in the host's for the outward ones, and the other enters the
 * container's for the inward ones.
 */
_Noreturn void posting_serve(const struct posting *posting);
