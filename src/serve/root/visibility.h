/* What the service holds for its clients must not lie where their jobs can see it. */
#pragma once

#include "serve/common/languages.h"
#include "serve/common/templates.h"

/*
 * Refuses a tokens file, a TLS key, a state directory or an audit log that is within any language's
 * view, whatever its mode: a job is root there. `audit_log` may be NULL.
 */
int visibility_check(const struct service_config *config, const struct languages *languages,
		     const struct templates *templates, const char *audit_log, struct error *err);
