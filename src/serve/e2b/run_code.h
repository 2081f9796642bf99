/* The routes of E2B's code interpreter: runCode and its contexts. docs/run-code.md describes them. */
#pragma once

#include "serve/e2b/calls.h"

bool run_code_claims(const struct http_exchange *exchange);
void run_code_serve(struct api *api, struct dialogue *dialogue);
