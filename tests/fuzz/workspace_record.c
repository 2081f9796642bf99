/* The record of a workspace or a snapshot. It is rewritten, so it must read back the same. */
#include "target.h"
#include "workspace/stored.h"

FUZZ_TARGET
{
	struct workspace_record workspace = {0};
	struct snapshot_record snapshot = {0};

	if (json_decode_text(arena, text, size, &workspace_record_type, &workspace, err) == 0)
		assert_round_trip(arena, &workspace_record_type, &workspace);
	if (json_decode_text(arena, text, size, &snapshot_record_type, &snapshot, err) == 0)
		assert_round_trip(arena, &snapshot_record_type, &snapshot);
}
