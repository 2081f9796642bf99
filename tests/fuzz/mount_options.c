/* A mount's options, with commas between them. No flag may come out both on and off. */
#include "spec/mount_options.h"
#include "target.h"

FUZZ_TARGET
{
	const struct mount mount = {.options = text_split(arena, text, ",")};
	struct mount_options options = mount_options_parse(arena, &mount);

	assert(!(options.flags.set & options.flags.clear));
	assert(!(options.recursive.set & options.recursive.clear));
	assert(options.data.count + options.propagation.count <= mount.options.count);
}
