/* E2B's control API: workspaces and snapshots, for a client that shows its own token. */
#pragma once

#include "serve/e2b/calls.h"

bool control_claims(const struct http_exchange *exchange);
void control_serve(struct api *api, struct dialogue *dialogue);
