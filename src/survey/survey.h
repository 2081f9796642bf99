/* `redoubt explain --all`: which policy each running container of the host's engines would fit. */
#pragma once

#include "container/container.h"

/* Prints the report. It changes nothing, and a container that cannot be judged is no error. */
int survey_print(struct runtime *runtime, bool json, struct error *err);
