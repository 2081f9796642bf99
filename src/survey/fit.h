/* Which built-in policy is the strictest that a running container fits, and why no stricter. */
#pragma once

#include "container/container.h"
#include "survey/finding.h"
#include "survey/running.h"

/* Changes nothing. What goes wrong is the finding's `error`, or an obstacle of the kind "unknown".
 */
struct finding fit_container(struct runtime *runtime, const struct running *running);

/* The milder of two such policies. NULL, which stands for an error, wins. */
const char *fit_milder(const char *one, const char *other);
