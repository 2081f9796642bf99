/* Having a workspace put away when the host shuts down. */
#pragma once

#include "workspace/opened.h"

/*
 * For root's steward, on a host that systemd runs: moves the caller into the unit
 * redoubt-workspace-ID-PID.scope, which gets its SIGTERM, and time to finish, before the store is
 * unmounted. A user's steward is in such a scope already. Elsewhere, and if systemd does not
 * answer, the steward gets the SIGTERM that every process gets at the end.
 */
void shutdown_ask_for_notice(struct workspace *workspace);
