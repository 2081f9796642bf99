/* A policy's text. Its "extends" is not followed, since that would read any file. */
#include "policy/policy.h"
#include "target.h"

FUZZ_TARGET
{
	struct policy policy = {0};

	if (json_decode_text(arena, text, size, &policy_type, &policy, err) == 0)
		assert_round_trip(arena, &policy_type, &policy);
}
