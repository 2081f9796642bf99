/* A job's limits as clients write them, and the rule that they may only tighten a language's. */
#pragma once

#include "sandbox/job.h"
#include "json/schema.h"

/* struct job_limits. A value is a number of seconds, bytes or things, or a string with a unit. */
extern const struct json_type limits_type;

/* A limit above the one in `most` is the error EPERM, which names both. */
int limits_check(const struct job_limits *asked, const struct job_limits *most, struct error *err);
