/* The routes that list a client's workspaces and snapshots. The oldest has no pages. */
#pragma once

#include "serve/e2b/calls.h"

e2b_step listing_sandboxes, listing_running_sandboxes, listing_snapshots;
