/* E2B's service "process.Process": commands and terminals. */
#pragma once

#include "serve/e2b/calls.h"

extern const struct e2b_interface processes_interface;
