/*
 * A set-id file is harmless in a container, but on the host it gives its owner's rights to whoever
 * can reach it. This step marks the places where that could happen, for the seccomp filter.
 */
#include <inttypes.h>
#include <sched.h>

#include "policy/steps.h"

#define MANY_NAMES 65536

/* It then has the ids of the others there, and gets to their binds through /proc/PID/root. */
static bool joins_pid_namespace(const struct spec *spec)
{
	const struct namespace_entry *pids = spec_namespace(spec, CLONE_NEWPID);

	return pids && pids->path;
}

static void protect_found(const struct pass *pass, struct spec *spec,
			  const struct set_id_search *search)
{
	FOR_EACH(path, &search->found)
		if (!strings_contain(&spec->platform.readonly_paths, *path))
			strings_add(pass->arena, &spec->platform.readonly_paths, *path);
	if (search->found.count)
		pass_note(pass, "seccomp.allow_set_id",
			  "set-id files that the host's users could run (%zu, such as \"%.200s\") "
			  "are read-only",
			  search->found.count, search->found.items[0]);
	if (set_id_search_was_cut(search))
		pass_note(pass, "mounts.search_names",
			  "only the first %" PRIu64 " names were searched for set-id files",
			  search->limit);
	else if (search->seen > MANY_NAMES)
		pass_note(pass, "mounts.search_names",
			  "each start searches %" PRIu64 " names for set-id files; a volume, or a "
			  "closed directory above the bind's source, needs no search",
			  search->seen);
}

/* Those that came earlier may have no place in reach, and then their filter allows every mode. */
static void hide_files(const struct pass *pass, struct spec *spec, const char *place)
{
	spec->platform.hides_files = true;
	pass_note(pass, "seccomp.allow_set_id",
		  "it and the others in its pid namespace cannot look into each other through "
		  "/proc, since they could leave a set-id file in \"%.200s\"; a volume avoids that",
		  place);
}

void mark_exposed_places(const struct pass *pass, struct spec *spec, struct hardening *hardening)
{
	const char *first = NULL;

	if (!pass->policy->syscalls.profile)
		return;
	hardening->binds_exposed = joins_pid_namespace(spec);
	hardening->root_exposed = pass->facts->rootfs.exposed;
	if (hardening->root_exposed)
		first = spec->root.path;
	FOR_EACH(mount, &spec->mounts) {
		const struct source_facts *source =
			&pass->facts->sources[mount - spec->mounts.items];

		mount->judged = source->identity;
		mount->exposed = source->exposed && !mount->capped;
		hardening->binds_exposed |= mount->exposed;
		if (mount->exposed && !first)
			first = source->place.path;
	}
	if (first && pass->policy->syscalls.allow_set_id)
		pass_note(
			pass, "seccomp.allow_set_id",
			"the host's users can reach \"%.200s\", so no set-uid or set-gid file can "
			"be made there; directories can",
			first);
	if (first && joins_pid_namespace(spec) && pass->remaps)
		hide_files(pass, spec, first);
	protect_found(pass, spec, &pass->facts->set_id_files);
}

/* With the host's own ids, a container may also own a file that it was handed, such as its stdout.
 */
void choose_set_id_judging(struct hardening *hardening)
{
	hardening->syscalls.judge_set_id = hardening->syscalls.allow_set_id &&
					   (hardening->root_exposed || hardening->binds_exposed ||
					    !hardening->remap || hardening->keep_ids);
}
