/* What `explain` prints of a bundle, of one container, and of all that it knows. */
#pragma once

#include "container/outcome.h"

/*
 * Of one container's runs, oldest first. A bundle is given as one outcome without an id, whose
 * `error` is no refusal of the policy's.
 */
void explanation_print(struct arena *arena, const struct outcomes *runs, bool json);

void explanation_print_list(struct arena *arena, const struct outcomes *runs, bool json);
