/* What gVisor needs of a config, and what it cannot do. See `adapt` in launch/backend.h. */
#pragma once

#include "policy/hardening.h"

void adapt_config(struct arena *arena, const char *policy, struct spec *spec,
		  struct hardening *hardening, struct changes *changes);
