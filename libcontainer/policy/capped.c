/* Places that a workload could fill, and that nobody who started it chose to leave unbounded. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/number.h"
#include "policy/engines.h"
#include "policy/steps.h"

/* The host has 4096 terminals for all containers together. */
#define MAX_TERMINALS 256

/* The value of the last option with one of these two names; NULL if there is none. */
static const char *option_value(struct arena *arena, const struct strings *data, const char *name,
				const char *synonym)
{
	struct strings options = text_split(arena, text_join(arena, data, ","), ",");
	const char *value = NULL;

	FOR_EACH(option, &options)
		value = text_after(*option, name) ?: text_after(*option, synonym) ?: value;
	return value;
}

/* To tmpfs and devpts, 0 in any spelling means no limit. */
static bool is_bounded(const char *value)
{
	return value && strtoull(value, NULL, 0) != 0;
}

static void cap_file_system(const struct pass *pass, struct mount *mount,
			    const struct strings *data)
{
	uint64_t bytes = pass->policy->scratch.bytes ?: SCRATCH_BYTES_PER_INODE;
	struct arena *arena = pass->arena;

	if (text_equal(mount->type, "devpts") &&
	    !is_bounded(option_value(arena, data, "max=", "max=")))
		strings_add(arena, &mount->options, arena_printf(arena, "max=%d", MAX_TERMINALS));
	if (!text_equal(mount->type, "tmpfs") ||
	    is_bounded(option_value(arena, data, "size=", "nr_blocks=")))
		return;
	strings_add(arena, &mount->options, arena_printf(arena, "size=%" PRIu64, bytes));
	pass_note(pass, "mounts.capped", "the tmpfs on %s holds at most %s", mount->destination,
		  format_size(arena, bytes));
}

static void cap_bind(const struct pass *pass, struct mount *mount, const char *setting,
		     bool writable)
{
	mount->capped = writable && pass->hardening->scratch_bytes;
	if (!mount->capped)
		strings_add(pass->arena, &mount->options, "rro");
	pass_note(pass, setting, "%s, which the engine made, %s", mount->destination,
		  mount->capped ? "can be written, but only into scratch space" : "is read-only");
}

static void judge_writable_bind(const struct pass *pass, struct mount *mount, mode_t mode)
{
	const struct policy *policy = pass->policy;
	enum engine_mount kind = engine_mount_kind(pass->arena, mount, pass->facts->bundle);

	if (mode && (kind == ENGINE_VOLUME ? !S_ISDIR(mode) : !S_ISREG(mode)))
		return;
	/* Under a root that lasts, the container can fill the engine's disk anyway. */
	if (kind == ENGINE_FILE && policy->rootfs != ROOTFS_AS_CONFIGURED)
		cap_bind(pass, mount, "scratch.size", !policy->non_root);
	else if (kind == ENGINE_VOLUME && policy->mounts.capped)
		cap_bind(pass, mount, "mounts.capped", true);
	else if (kind == ENGINE_REPORT && policy->mounts.capped)
		cap_bind(pass, mount, "mounts.capped", false);
}

void cap_mounts(const struct pass *pass, struct spec *spec)
{
	if (!pass->facts->sources)
		return;
	FOR_EACH(mount, &spec->mounts) {
		struct mount_options options = mount_options_parse(pass->arena, mount);

		if (mount_options_read_only(&options))
			continue;
		if (options.bind)
			judge_writable_bind(pass, mount,
					    pass->facts->sources[mount - spec->mounts.items].mode);
		else if (pass->policy->mounts.capped)
			cap_file_system(pass, mount, &options.data);
	}
}
