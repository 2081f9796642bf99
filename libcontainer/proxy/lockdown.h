/* The proxy's jail. It reads what the container sends, so it keeps only what its work takes. */
#pragma once

#include "base/host.h"

/* Its uid and gid under the host's root. No container has it, so a firewall can match it. */
#define PROXY_ID 0x7fff0001

/* Before any thread: gives up every file but the resolver's. */
int lockdown_files(struct error *err);

/* Next, still before any thread: gives up root, and every capability but that for setns(). */
int lockdown_identity(const struct host *host, struct error *err);

/* Each thread then gives up that one for itself. */
int lockdown_thread(struct error *err);

/*
 * Last, for all threads: no call but those that it makes. It can then open no file for writing and
 * no socket but of IP, listen nowhere, run no program and signal nobody.
 */
int lockdown_system_calls(struct error *err);
