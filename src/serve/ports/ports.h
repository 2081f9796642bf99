/*
 * A workspace's ports: any request that names a workspace and a port, by headers or by its host's
 * name, goes to the server that listens there. docs/ports.md describes it from outside.
 */
#pragma once

#include "serve/api/api.h"
#include "serve/http/dialogue.h"

/* The first row of front/protocols.c, since such a request may have any path. */
bool ports_claims(const struct http_exchange *exchange);
void ports_serve(struct api *api, struct dialogue *dialogue);
