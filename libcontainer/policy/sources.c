/* Finding out what the rootfs and each bind's source really are, and what they hold. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "base/path.h"
#include "policy/binds.h"
#include "policy/contents.h"
#include "policy/engine_rootfs.h"
#include "policy/engines.h"
#include "policy/exposure.h"
#include "policy/facts.h"
#include "policy/wildcards.h"
#include "spec/mount_options.h"

static int inspect_source(const struct locator *locator, const char *path,
			  struct source_facts *source, struct error *err)
{
	/* O_DIRECTORY triggers an automount, as the bind will. */
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statx status;

	if (fd < 0 && errno == ENOTDIR)
		fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0 && !is_unreachable(errno))
		return fail_errno(err, "open");
	source->identity.known = true; /* and equal to no file, if there is none now */
	source->given = source->place.path = path_absolute(locator->arena, "/", path);
	if (fd < 0)
		return 0;
	if (place_describe(locator, fd, &source->place, &status, err) < 0)
		return -1;
	source->mode = status.stx_mode;
	source->owner = status.stx_uid;
	source->links = status.stx_nlink;
	source->device_number = makedev(status.stx_rdev_major, status.stx_rdev_minor);
	source->identity.device = makedev(status.stx_dev_major, status.stx_dev_minor);
	source->identity.inode = status.stx_ino;
	return 0;
}

/*
 * The kernel's own trees hold no sockets. A job gets the host's programs unasked, and of those only
 * what any user may use, so its start is spared a search of them.
 */
static bool needs_search(const struct spec *spec, const char *path)
{
	static const char *const programs[] = {"usr", "etc", "lib", "lib64", "bin", "sbin"};

	if (path_below(path, "/proc") || path_below(path, "/sys"))
		return false;
	for (size_t i = 0; spec->root.is_jobs && i < ARRAY_SIZE(programs); i++)
		if (relate_to_pattern(path + 1, programs[i]) != APART)
			return text_equal(path, "/usr/local") || strstr(path, "/var") ||
			       strstr(path, "/run");
	return true;
}

static int inspect_binds(const struct locator *locator, const struct policy *policy,
			 const struct spec *spec, struct host_facts *facts,
			 struct bind_findings *findings, struct error *err)
{
	struct contents_search contents = {locator, findings};

	FOR_EACH(mount, &spec->mounts) {
		struct source_facts *source = &facts->sources[mount - spec->mounts.items];

		if (!mount_options_parse(locator->arena, mount).bind)
			continue;
		findings->count++;
		if (inspect_source(locator, mount->source, source, err) < 0 ||
		    (policy->mounts.restricted && S_ISDIR(source->mode) &&
		     needs_search(spec, source->place.path) &&
		     contents_find_danger(&contents, source->place.path, &source->holds, err) < 0))
			return fail_context(err, "%s: bind \"%s\"",
					    spec_mount_name(locator->arena, spec, mount),
					    mount->source);
		if (source->owner && !engine_root_above(locator->arena, source->place.path))
			findings_add_owner(locator->arena, findings, source->owner);
	}
	return 0;
}

/* What the container can write files into, and where it sees that. */
struct writable_place {
	struct source_facts *source;
	const char *destination;
};

struct writable_places {
	LIST_OF(struct writable_place);
};

/* Without the policy's help, "ro" can be undone, and leaves the mounts below writable. */
static bool stays_read_only(const struct policy *policy, struct mount_options options)
{
	if (options.recursive.set & MS_RDONLY)
		return true;
	if (policy->mounts.restricted)
		return options.flags.set & MS_RDONLY;
	return options.bind == REACH_TOP && mount_options_read_only(&options);
}

/* Scratch space that is kept is saved into the rootfs, set-id modes and all. */
static bool writes_reach_rootfs(struct arena *arena, const struct policy *policy,
				const struct spec *spec, const struct host_facts *facts)
{
	const struct place *rootfs = &facts->rootfs.place;

	if (policy->rootfs == ROOTFS_AS_CONFIGURED)
		return !spec->root.readonly;
	return policy->rootfs == ROOTFS_READ_ONLY && policy->scratch.keep && !spec->root.is_jobs &&
	       is_engine_layer(arena, rootfs->mount, facts->bundle, rootfs->path);
}

static struct writable_places find_writable(struct arena *arena, const struct policy *policy,
					    const struct spec *spec, struct host_facts *facts)
{
	struct writable_places places = {0};

	if (writes_reach_rootfs(arena, policy, spec, facts))
		*list_add(arena, &places) = (struct writable_place){&facts->rootfs, "/"};
	FOR_EACH(mount, &spec->mounts) {
		struct source_facts *source = &facts->sources[mount - spec->mounts.items];

		if ((S_ISDIR(source->mode) || S_ISREG(source->mode)) &&
		    !path_below(source->place.path, "/sys") &&
		    !stays_read_only(policy, mount_options_parse(arena, mount)))
			*list_add(arena, &places) =
				(struct writable_place){source, mount->destination};
	}
	return places;
}

static void find_exposed(struct exposure *exposure, const struct writable_places *places)
{
	FOR_EACH(place, places)
		place->source->exposed = is_exposed(exposure, &place->source->place);

	/* The container can open a closed directory that lies in a place of its own. */
	FOR_EACH(outer, places)
		FOR_EACH(closed, &exposure->closed)
			if (outer->source->exposed &&
			    path_below(*closed, outer->source->place.path))
				FOR_EACH(place, places)
					place->source->exposed |=
						path_below(place->source->place.path, *closed) !=
						NULL;
}

/* A refusal of "/" must not wait for a search of the whole host. */
static bool will_be_refused(struct arena *arena, const struct policy *policy,
			    const struct host_facts *facts, const struct source_facts *source)
{
	const struct bind_use use = {.writable = true, .as_rootfs = source == &facts->rootfs};

	return policy->mounts.restricted && !bind_is_allowed(policy, source->place.path, true) &&
	       bind_danger(bind_judge_new(arena, facts), source, use);
}

static void find_set_id_files(struct arena *arena, const struct policy *policy,
			      const struct writable_places *places, struct host_facts *facts)
{
	facts->set_id_files = (struct set_id_search){arena, policy->mounts.search_names};
	FOR_EACH(place, places)
		if (place->source->exposed &&
		    !(S_ISDIR(place->source->mode) &&
		      will_be_refused(arena, policy, facts, place->source)))
			set_id_files_search(&facts->set_id_files, place->source->place.path,
					    place->destination);
}

int gather_sources(struct arena *arena, struct host *host, const struct runtime_paths *paths,
		   const struct policy *policy, const struct spec *spec, struct host_facts *facts,
		   struct error *err)
{
	__attribute__((cleanup(locator_close))) struct locator locator = {.descriptors = -1};
	struct exposure exposure = {&locator, host->uid};
	struct place *rootfs = &facts->rootfs.place;
	struct writable_places writable;
	struct bind_findings binds = {0};

	if (locator_open(arena, host, &locator, err) < 0)
		return -1;
	facts->mounts = locator.mounts;
	facts->sources = arena_array(arena, spec->mounts.count + 1, sizeof(*facts->sources));
	if (inspect_source(&locator, spec->root.path, &facts->rootfs, err) < 0)
		return fail_context(err, "root.path: invalid rootfs \"%s\"", spec->root.path);
	/* A view that a dead container left is taken away before this one starts. */
	*rootfs = place_on_mount(arena, rootfs->path,
				 mount_beneath_views(locator.mounts, rootfs->mount, rootfs->path));
	if (inspect_binds(&locator, policy, spec, facts, &binds, err) < 0 ||
	    (policy->mounts.restricted &&
	     guards_find(&locator, host, paths, spec, &binds, &facts->guards, err) < 0))
		return -1;
	if (!policy->syscalls.profile)
		return 0;
	id_mappings_to_host(&spec->platform.gid_mappings, 0, &exposure.container_root_group);
	writable = find_writable(arena, policy, spec, facts);
	find_exposed(&exposure, &writable);
	find_set_id_files(arena, policy, &writable, facts);
	return 0;
}
