/* What a request below /v1/ must pass: its address's rate, its token, and its client's share. */
#pragma once

#include "serve/api/api.h"

/* Returns the request's client, or NULL once it has been refused. */
struct client *admission_check(struct api *api, struct http_exchange *exchange);
