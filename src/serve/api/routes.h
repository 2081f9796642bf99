/* The table of routes, which joins the HTTP server to the functions that answer. */
#pragma once

#include "serve/api/api.h"

struct http_handlers routes_handlers(struct api *api);

/*
 * Compares by words, so a slash too many does no harm. "{id}" in the pattern stands for any one
 * word, which becomes *id; without it, that is NULL.
 */
bool route_matches(struct arena *arena, const char *pattern, const char *path, const char **id);
