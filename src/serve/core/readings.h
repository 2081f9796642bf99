/* The core's part of the metrics, in Prometheus's text form. No client is named in it. */
#pragma once

#include "serve/core/core.h"

void readings_write(struct text *out, const struct core *core);
