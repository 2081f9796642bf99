/* The table of routes, which joins the HTTP server to the functions that answer. */
#pragma once

#include "serve/api/api.h"

struct http_handlers routes_handlers(struct api *api);
