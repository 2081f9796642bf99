/* A cgroup for an ordinary user who has none to make containers in, as at a login by ssh. */
#pragma once

#include "base/host.h"

/*
 * Where the caller may not make a cgroup, asks its own systemd to move it into a delegated scope.
 * Does nothing for root, nor on cgroup v1, which delegates nothing.
 */
int user_scope_enter(struct host *host, struct error *err);
