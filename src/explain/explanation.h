/* What `explain` prints of a bundle, of one run, and of all that it knows. */
#pragma once

#include "container/outcome.h"

/* A bundle is given as an outcome without an id, whose `error` is no refusal of the policy's. */
void explanation_print(struct arena *arena, const struct outcome *outcome, bool json);

void explanation_print_list(struct arena *arena, const struct outcomes *runs, bool json);
