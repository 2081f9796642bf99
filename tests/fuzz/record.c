/* Either file of a container's record. */
#include "container/record.h"
#include "target.h"

FUZZ_TARGET
{
	const struct text file = {.arena = arena, .data = text, .length = size};
	struct summary summary;
	struct blueprint blueprint;

	if (record_parse(arena, &file, &summary, NULL, err) < 0)
		return;
	assert(summary.bundle && summary.pid >= 0);
	if (record_parse(arena, &file, &summary, &blueprint, err) == 0)
		assert_round_trip(arena, &hardening_type, &blueprint.hardening);
}
