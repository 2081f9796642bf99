/* What E2B's own daemon, envd, serves in each sandbox: commands and files, for its token. */
#pragma once

#include "serve/e2b/calls.h"

bool envd_claims(const struct http_exchange *exchange);
void envd_serve(struct api *api, struct dialogue *dialogue);
