/* Telling from a config what its engine made unasked. Nothing here looks at the host. */
#pragma once

#include "spec/spec.h"

/* Whether this is the container that only holds a Kubernetes pod's namespaces open. */
bool is_pause_container(const struct spec *spec);
