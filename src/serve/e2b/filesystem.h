/* E2B's service "filesystem.Filesystem": all about files but their contents. */
#pragma once

#include "serve/e2b/calls.h"

extern const struct e2b_interface filesystem_interface;
