/* The mount table, and the overlay layers that it names. */
#include "layer/overlay_parts.h"
#include "target.h"

FUZZ_TARGET
{
	struct mount_table table;
	struct overlay_parts parts;

	if (mount_table_parse(arena, text, &table, err) < 0)
		return;
	FOR_EACH(entry, &table) {
		assert(entry->root && entry->point && entry->type && entry->source);
		if (overlay_parts_parse(arena, entry->super_options, &parts, err) == 0)
			assert(parts.lower.count > 0);
	}
}
