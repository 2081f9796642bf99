/* The protocols that share the listener, and which of them a request is for. */
#pragma once

#include "serve/api/api.h"

struct http_handlers protocols_handlers(struct api *api);
