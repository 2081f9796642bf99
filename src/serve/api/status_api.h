/* The routes that describe the service: its languages, its health and its metrics. */
#pragma once

#include "serve/api/api.h"

call_step status_api_languages, status_api_health, status_api_metrics;
