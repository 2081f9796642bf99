/* Places that a workload could fill, and that nobody who started it chose to leave unbounded. */
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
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

/* It may hold a database, so its writes must reach the disk. */
static void watch_volume(const struct pass *pass, struct mount *mount, struct hardening *hardening)
{
	mount->tending = TEND_ROOM;
	hardening->keep_free = pass->policy->mounts.keep_free;
	pass_note(pass, "mounts.keep_free",
		  "the container is ended if %s, which the engine made, grows into the last %s of "
		  "its disk, or the last twentieth if that is less",
		  mount->destination, format_size(pass->arena, hardening->keep_free));
}

/* A keeper that comes after a restore could not reach the container's copy. */
static void twin_bind(const struct pass *pass, struct mount *mount, enum tending tending,
		      struct hardening *hardening)
{
	if (!mount->capped || pass->policy->checkpoint)
		return;
	mount->tending = tending;
	hardening->has_twins = true;
}

/*
 * An overlay that is mounted in the engine's user namespace can copy no file of the host's root.
 * The kubelet's files are such, whether it asks for an idmap or leaves them open to all.
 */
static bool can_be_copied(const struct spec *spec, const struct mount_options *options,
			  enum engine_mount kind)
{
	return !spec_namespace(spec, CLONE_NEWUSER) || (kind != ENGINE_REPORT && !options->idmap);
}

static void judge_writable_bind(const struct pass *pass, const struct spec *spec,
				struct mount *mount, const struct mount_options *options,
				struct hardening *hardening)
{
	const struct source_facts *source = &pass->facts->sources[mount - spec->mounts.items];
	const struct policy *policy = pass->policy;
	enum engine_mount kind = engine_mount_kind(pass->arena, mount, pass->facts->bundle);
	/* Under a root that lasts, the container can fill the engine's disk anyway. */
	bool bounded = policy->rootfs != ROOTFS_AS_CONFIGURED;
	bool copies = can_be_copied(spec, options, kind);
	bool caps_report = copies && !policy->checkpoint;
	mode_t mode = source->mode;

	if (!kind || (mode && (kind == ENGINE_VOLUME ? !S_ISDIR(mode) : !S_ISREG(mode))))
		return;
	if (kind == ENGINE_FILE && bounded && (copies || policy->non_root)) {
		cap_bind(pass, mount, "scratch.size", !policy->non_root);
		twin_bind(pass, mount, TEND_TWIN, hardening);
	} else if (kind == ENGINE_REPORT && (policy->mounts.capped || (bounded && caps_report))) {
		cap_bind(pass, mount, "scratch.size", caps_report);
		twin_bind(pass, mount, TEND_REPORT, hardening);
	} else if (kind == ENGINE_VOLUME && policy->mounts.capped) {
		cap_bind(pass, mount, "mounts.capped", true);
	} else if (bounded && policy->mounts.keep_free) {
		watch_volume(pass, mount, hardening);
	}
	if (mount->tending)
		mount->judged = source->identity;
}

void cap_mounts(const struct pass *pass, struct spec *spec, struct hardening *hardening)
{
	if (!pass->facts->sources)
		return;
	FOR_EACH(mount, &spec->mounts) {
		struct mount_options options = mount_options_parse(pass->arena, mount);

		/* restrict_mounts() is going to let no other option undo a bind's "ro". */
		if (mount_options_read_only(&options) ||
		    (options.bind && pass->policy->mounts.restricted &&
		     options.flags.set & MS_RDONLY))
			continue;
		if (options.bind)
			judge_writable_bind(pass, spec, mount, &options, hardening);
		else if (pass->policy->mounts.capped)
			cap_file_system(pass, mount, &options.data);
	}
}
