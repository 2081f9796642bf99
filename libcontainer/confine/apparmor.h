/* AppArmor on the host. Call these before entering a container. */
#pragma once

#include <stdbool.h>

#include "policy/hardening.h"

/* Whether the kernel runs AppArmor. Loads no library. */
bool apparmor_enabled(void);

/*
 * Fails unless AppArmor is enabled. Loads APPARMOR_DEFAULT_PROFILE when that is the one named and
 * the kernel lacks it; any other profile is the administrator's to load.
 */
int apparmor_provide(const char *profile, struct error *err);
