/* The routes of E2B's code interpreter: runCode and its contexts. See docs/run-code.md. */
#pragma once

#include "serve/e2b/calls.h"

bool run_code_claims(const struct http_exchange *exchange);
void run_code_serve(struct api *api, struct dialogue *dialogue);
