/* JSON, and the three documents that engines send: a config, a process and new limits. */
#include "spec/spec.h"
#include "target.h"

FUZZ_TARGET
{
	struct resources resources = {0};
	struct process process = {0};
	struct spec spec = {0};
	struct json *root;

	if (json_parse(arena, text, size, &root, err) < 0)
		return;
	if (json_decode(arena, root, &process_type, &process, err) == 0)
		process_validate(&process, err);
	if (json_decode(arena, root, &resources_type, &resources, err) == 0)
		resources_validate(&resources, err);
	if (json_decode(arena, root, &spec_type, &spec, err) == 0 &&
	    spec_settle(arena, "/bundle", &spec, err) == 0)
		assert_round_trip(arena, &spec_type, &spec);
}
