/* The keys of a policy that an annotation can set, and which way each of them is tighter. */
#pragma once

#include "policy/policy.h"

/* How two values of a setting compare. */
enum order {
	LOWER_OR_NONE, /* a uint64_t: lower is tighter, but 0 is no limit */
	LOWER,	       /* a uint64_t */
	TRUE_IS_TIGHT,
	FALSE_IS_TIGHT,
	ROOTFS,
	PROFILE,
	ISOLATION,
	SHORTER_STRINGS, /* a subset is tighter */
	SHORTER_RULES,
};

struct annotated_key {
	const char *key;
	size_t offset; /* in struct policy */
	enum order order;
};

/* NULL where no annotation can set that key. */
const struct annotated_key *annotated_key_find(const char *key);
const char *annotated_key_nearest(struct arena *arena, const char *key);

bool annotated_key_loosens(const struct annotated_key *setting, const struct policy *before,
			   const struct policy *after);

extern const struct json_type annotated_key_type; /* a string */
