/*
 * The back end for gVisor. Its program, runsc, is started inside the container, and runs a kernel
 * (the sentry) and a file server (the gofer) there:
 *
 *     the container, on the host's kernel      |  on gVisor's kernel
 *                                              |
 *     stand-in (pid 1) --- starts ---> sentry -+-> guest program --> the workload
 *     stand-in of `exec` --- asks ---> sentry -+-> guest program --> the process
 *
 * A stand-in is the process that the runtime launched (attendant.c). The guest program is a small
 * one of ours (guest/), which confines a process as the runtime would and then executes it. The two
 * speak the protocol of guest/protocol.h. The runtime itself only sends signals to a stand-in
 * (requests.h), so nothing with the host's privilege reads what gVisor says.
 */
#pragma once

#include "launch/backend.h"

extern const struct backend gvisor_backend;
