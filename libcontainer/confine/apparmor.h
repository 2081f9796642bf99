/* AppArmor on the host. Call these before entering a container. */
#pragma once

#include <stdbool.h>

#include "base/host.h"
#include "policy/hardening.h"

#define APPARMOR_GVISOR_PROFILE "redoubt-gvisor"

/* Whether the kernel runs AppArmor. Loads no library. */
bool apparmor_enabled(void);

/*
 * For root, at its start: leaves the profile that deploy/apparmor/redoubt attaches to the program
 * for other users' sake. The engines' profiles take signals from "unconfined", but not from it.
 */
void apparmor_leave_rootless_profile(void);

/* The rest is for hosts that run AppArmor. Only the last changes anything. */

/* Fails for a profile that the kernel is known to lack: it is the administrator's to load. */
int apparmor_check(const char *profile, struct error *err);

/* Whether the runtime carries that profile, and so can load it. */
bool apparmor_is_own(const char *profile);

/* Whether the kernel lacks one of those. Fails if so and the caller cannot load it. */
int apparmor_check_own(const struct host *host, const char *profile, bool *missing,
		       struct error *err);

/* Loads it, after apparmor_check_own(). */
int apparmor_load_own(const char *profile, struct error *err);
