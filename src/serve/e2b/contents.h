/* The plain HTTP of a sandbox in E2B's protocol: files' contents in and out, and its health. */
#pragma once

#include "serve/e2b/calls.h"

extern const struct e2b_interface contents_interface;
