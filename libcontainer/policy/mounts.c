/* The config's mounts: which are refused, and how the others are narrowed. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/path.h"
#include "policy/binds.h"
#include "policy/engines.h"
#include "policy/needs.h"
#include "policy/steps.h"

struct review {
	const struct pass *pass;
	struct spec *spec;
	struct bind_judge *judge;
	size_t narrowed_binds;
	bool narrowed_kernel_files;
};

/* Without a network namespace that it owns, a user namespace cannot mount a sysfs of its own. */
static bool stands_in_for_sysfs(const struct review *review, const struct mount *mount,
				const struct source_facts *source,
				const struct mount_options *options)
{
	return (!review->pass->facts->privileged || spec_namespace(review->spec, CLONE_NEWUSER)) &&
	       !options->idmap && text_equal(mount->destination, source->place.path) &&
	       (text_equal(mount->destination, "/sys") ||
		path_below(mount->destination, "/sys/fs/cgroup"));
}

static const char *safer_way(struct review *review, const struct source_facts *source,
			     struct bind_use use)
{
	if (use.as_rootfs)
		return "give the container its own";
	if (use.writable &&
	    !bind_danger(review->judge, source, (struct bind_use){.recursive = use.recursive}))
		return "make the bind read-only";
	return S_ISDIR(source->mode) ? "bind only the part that is needed" : NULL;
}

static struct way_out way_out_of_bind(struct review *review, const struct source_facts *source,
				      struct bind_use use)
{
	const char *key = use.writable ? "mounts.allow_writable" : "mounts.allow_read_only";
	const char *safer = safer_way(review, source, use);

	if (is_buildahs_source(source->place.path))
		return (struct way_out){
			key, .verb = arena_printf(review->pass->arena,
						  "no policy can list a name that changes at each "
						  "step, so %s, or build under redoubt-compat",
						  safer ?: "pass a file with --secret")};
	return LIST_IT(key, source->place.path, safer,
		       .needs = needs_of_source(review->pass, source, use));
}

static void judge_source(struct review *review, const struct source_facts *source,
			 struct bind_use use)
{
	const struct pass *pass = review->pass;
	const char *path = source->place.path;
	const char *danger;

	if (bind_is_allowed(pass->policy, path, use.writable))
		return;
	danger = bind_danger(review->judge, source, use);
	if (!danger)
		return;
	pass_refuse(pass, way_out_of_bind(review, source, use), "%s \"%.200s\"%s, which %s",
		    use.as_rootfs ? "the rootfs" : "to bind", path,
		    text_equal(path, source->given)
			    ? ""
			    : arena_printf(pass->arena, " (given as \"%.200s\")", source->given),
		    danger);
}

/* A plain "nosuid" would clear the source's other flags, and miss the mounts below it. */
static void add_recursive_flags(struct review *review, struct mount *mount,
				const struct mount_options *options, unsigned long flags)
{
	static const struct named_value names[] = {
		{"rnosuid", MS_NOSUID}, {"rnodev", MS_NODEV}, {"rro", MS_RDONLY}, {0}};

	flags &= ~options->recursive.set;
	for (const struct named_value *row = names; row->name; row++)
		if (flags & (unsigned long)row->value)
			strings_add(review->pass->arena, &mount->options, row->name);
	review->narrowed_binds += flags != 0;
}

static void restrict_bind(struct review *review, struct mount *mount,
			  const struct mount_options *options)
{
	const struct pass *pass = review->pass;
	const struct source_facts *source =
		&pass->facts->sources[mount - review->spec->mounts.items];
	unsigned long flags =
		MS_NOSUID | MS_NODEV | ((options->flags.set | options->recursive.set) & MS_RDONLY);

	mount->judged = source->identity;
	if (S_ISCHR(source->mode) || S_ISBLK(source->mode)) {
		/* A device works on a read-only mount, but its owner and mode cannot be changed. */
		flags = MS_NOSUID | MS_RDONLY;
		restrict_bound_device(pass, source);
	} else if (stands_in_for_sysfs(review, mount, source, options)) {
		flags |= MS_RDONLY;
	} else {
		judge_source(review, source,
			     (struct bind_use){.writable = !(flags & MS_RDONLY),
					       .recursive = options->bind == REACH_ALL});
		/* Such a directory is bound for its devices, which the cgroup still guards. */
		if (path_below(source->place.path, "/dev") &&
		    bind_is_allowed(pass->policy, source->place.path, !(flags & MS_RDONLY)))
			flags &= ~(unsigned long)MS_NODEV;
	}
	add_recursive_flags(review, mount, options, flags);
}

static void restrict_file_system(struct review *review, struct mount *mount,
				 const struct mount_options *options)
{
	const struct pass *pass = review->pass;
	const struct policy *policy = pass->policy;
	bool is_cgroup = text_equal(mount->type, "cgroup") || text_equal(mount->type, "cgroup2");
	bool is_sysfs = text_equal(mount->type, "sysfs");
	bool is_proc = text_equal(mount->type, "proc");

	if (!is_cgroup && !is_sysfs && !is_proc && !text_equal(mount->type, "tmpfs") &&
	    !text_equal(mount->type, "devpts") && !text_equal(mount->type, "mqueue") &&
	    !strings_contain(&policy->mounts.allow_types, mount->type))
		pass_refuse(pass,
			    LIST("mounts.allow_types", mount->type,
				 .needs = needs_of_type(mount->type)),
			    "to mount a file system of the type \"%.100s\" on \"%.200s\"",
			    mount->type, mount->destination);
	if ((is_proc || is_sysfs) && !policy->mounts.allow_unmasked &&
	    !text_equal(mount->destination, is_proc ? "/proc" : "/sys"))
		pass_refuse(pass, TURN_ON("mounts.allow_unmasked"),
			    "to mount %s on \"%.200s\", where nothing masks it", mount->type,
			    mount->destination);
	if (((is_sysfs && !policy->mounts.allow_unmasked) ||
	     (is_cgroup && !policy->mounts.allow_writable_cgroup)) &&
	    (!(options->flags.set & MS_RDONLY) || (options->recursive.clear & MS_RDONLY))) {
		strings_add(pass->arena, &mount->options, "ro");
		if (options->recursive.clear & MS_RDONLY)
			strings_add(pass->arena, &mount->options, "rro");
		review->narrowed_kernel_files = true;
	}
}

static void check_propagation(const struct pass *pass, int propagation, const char *destination)
{
	if ((propagation & MS_SHARED) && !pass->policy->mounts.allow_shared)
		pass_refuse(pass, TURN_ON("mounts.allow_shared"),
			    "shared propagation on \"%.200s\", which carries mounts to the host",
			    destination);
}

/* Buildah marks the bind of each RUN --mount=type=cache as "shared", which no cache needs. */
static void unshare_build_cache(const struct pass *pass, struct mount *mount)
{
	if (pass->policy->mounts.allow_shared || !mount->source ||
	    !is_buildahs_source(mount->source))
		return;
	FOR_EACH(option, &mount->options) {
		if (!text_equal(*option, "shared"))
			continue;
		*option = "private";
		pass_note(pass, "mounts.allow_shared",
			  "the build's bind on %s is private, so that it carries no mount to the "
			  "host",
			  mount->destination);
	}
}

static void restrict_mount(struct review *review, struct mount *mount)
{
	const struct pass *pass = review->pass;
	struct mount_options options;

	unshare_build_cache(pass, mount);
	options = mount_options_parse(pass->arena, mount);
	FOR_EACH(propagation, &options.propagation)
		check_propagation(pass, *propagation, mount->destination);
	if ((options.flags.set & MS_REMOUNT) &&
	    !strings_contain(&pass->policy->mounts.allow_types, "remount"))
		pass_refuse(pass, LIST("mounts.allow_types", "remount"),
			    "to remount \"%.200s\", which could undo its flags",
			    mount->destination);
	if (options.bind)
		restrict_bind(review, mount, &options);
	else if (is_image_overlay(pass->arena, mount, pass->facts->bundle))
		add_recursive_flags(review, mount, &options, MS_NOSUID | MS_NODEV);
	else
		restrict_file_system(review, mount, &options);
}

void restrict_mounts(const struct pass *pass, struct spec *spec)
{
	struct review review = {.pass = pass, .spec = spec};

	if (!pass->policy->mounts.restricted)
		return;
	review.judge = bind_judge_new(pass->arena, pass->facts);
	judge_source(&review, &pass->facts->rootfs,
		     (struct bind_use){.writable = pass->policy->rootfs == ROOTFS_AS_CONFIGURED &&
						   !spec->root.readonly,
				       .as_rootfs = true});
	FOR_EACH(mount, &spec->mounts)
		restrict_mount(&review, mount);
	check_propagation(pass, spec->platform.rootfs_propagation, "/");
	if (review.narrowed_binds)
		pass_note(
			pass, "mounts.restricted",
			"binds (%zu) are nosuid and nodev, and \"ro\" covers the mounts below them",
			review.narrowed_binds);
	if (review.narrowed_kernel_files)
		pass_note(pass, "mounts.restricted",
			  "sysfs and cgroups are read-only, so that no limit can be lifted");
}
