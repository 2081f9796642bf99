/* How a container's programs find its proxy. */
#pragma once

#include "policy/host_rules.h"

/* On the container's 127.0.0.1. */
#define PROXY_PORT 3128

/* What proxy_environment() sets, with spaces between: for sudo's env_keep. */
#define PROXY_VARIABLES                                                                            \
	"HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy "     \
	"NODE_USE_ENV_PROXY JAVA_TOOL_OPTIONS"

/*
 * Sets those in `env`, a list of NAME=VALUE, unless no host is allowed. It replaces an image's
 * values but adds to its JAVA_TOOL_OPTIONS, so call it before applying the user's own variables.
 */
void proxy_environment(struct arena *arena, const struct host_rules *allowed, struct strings *env);
