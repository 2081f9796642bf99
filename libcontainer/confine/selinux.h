/* SELinux on the host. Call these before entering a container. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether a policy is loaded, enforcing or not. Loads no library. */
bool selinux_enabled(void);

/* Fails unless SELinux is enabled and its policy knows the label. */
int selinux_check_label(const char *label, struct error *err);
