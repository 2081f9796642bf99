/* The values of a policy's settings, read as people type them and written in one spelling. */
#pragma once

#include "policy/policy.h"

extern const struct json_type format_version_type;

/* In a limit, 0 stands for none. It is spelled "none", or "max" for a default; never 0. */
extern const struct json_type count_type;	  /* uint64_t: 64 */
extern const struct json_type size_type;	  /* uint64_t bytes: "256MiB", "1g" */
extern const struct json_type memory_amount_type; /* a size, or "50%" */
extern const struct json_type duration_type;	  /* uint64_t milliseconds: "10s", "500ms" */
extern const struct json_type cpus_type;	  /* uint64_t thousandths: 0.5, "500m" */

bool parse_cpus(const char *text, uint64_t *millicpus);
const char *format_duration(struct arena *arena, uint64_t milliseconds);
const char *format_cpus(struct arena *arena, uint64_t millicpus);

/* The text of a string or a number; "" for any other value, and for a string with a NUL. */
const char *scalar_text(const struct json *value);

extern const struct json_type traffic_rule_type;   /* "10.0.0.0/8:443", "[2001:db8::/32]:80-89" */
extern const struct json_type device_pattern_type; /* a struct device_rule: "c 10:229", "b 8:*" */
extern const struct json_type capability_type;	   /* a string: "CAP_NET_RAW", "net_raw" */
extern const struct json_type absolute_path_type;  /* a string, cleaned */
extern const struct json_type syscall_name_type;   /* a string */
extern const struct json_type profile_name_type;   /* a string: "strict", or "none" for NULL */

const char *format_device(struct arena *arena, const struct device_rule *device);

/* The seccomp profiles, each valued above those that allow more. */
extern const struct named_value profile_strictness[];
