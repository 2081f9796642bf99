/* The mount table, and the overlay layers that it names. */
#include "rootfs/layers.h"
#include "target.h"

FUZZ_TARGET
{
	struct mount_table table;
	struct strings layers;

	if (mount_table_parse(arena, text, &table, err) < 0)
		return;
	FOR_EACH(entry, &table) {
		assert(entry->root && entry->point && entry->type && entry->source);
		if (layers_parse(arena, entry->super_options, &layers, err) == 0)
			assert(layers.count > 0);
	}
}
