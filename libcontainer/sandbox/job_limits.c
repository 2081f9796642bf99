#include "sandbox/job_limits.h"

#include "base/number.h"

#define DEFAULT_OUTPUT_BYTES (16 * MIB)
#define DEFAULT_SCRATCH_BYTES (50 * MIB) /* under a policy that has none */

#define LIMIT(member) JSON_FIELD(struct job_limits, member, #member, json_u64)

static const struct json_field limit_fields[] = {
	LIMIT(wall_ms), LIMIT(cpu_ms),	      LIMIT(memory_bytes), LIMIT(millicpus),
	LIMIT(pids),	LIMIT(scratch_bytes), LIMIT(output_bytes), {0},
};
static const char *const limit_names[] = {"time",    "CPU time", "memory", "CPU",
					  "process", "scratch",	 "output"};

const struct json_type job_limits_type = JSON_STRUCT(struct job_limits, limit_fields);

struct job_limits job_default_limits(const struct policy *policy)
{
	return (struct job_limits){
		.wall_ms = policy->deadline_ms,
		.memory_bytes = memory_amount_bytes(policy->memory.fallback)
					?: memory_amount_bytes(policy->memory.max),
		.millicpus = policy->millicpus.fallback ?: policy->millicpus.max,
		.pids = policy->pids.fallback ?: policy->pids.max,
		.scratch_bytes = policy->scratch.bytes ?: DEFAULT_SCRATCH_BYTES,
		.output_bytes = DEFAULT_OUTPUT_BYTES,
	};
}

const char *job_limits_replace(struct job_limits *limits, const struct job_limits *changes)
{
	const char *raised = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(limit_names); i++) {
		uint64_t *limit = (uint64_t *)((char *)limits + limit_fields[i].offset);
		uint64_t change =
			*(const uint64_t *)((const char *)changes + limit_fields[i].offset);

		if (*limit && change > *limit)
			raised = limit_names[i];
		if (change)
			*limit = change;
	}
	return raised;
}
