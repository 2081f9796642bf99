/* The config's mounts: which are refused, and how the others are narrowed. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/path.h"
#include "policy/steps.h"

/* They show the host's hardware, memory or timing. */
static const char *const masked_paths[] = {
	"/proc/acpi",
	"/proc/asound",
	"/proc/interrupts",
	"/proc/kcore",
	"/proc/keys",
	"/proc/latency_stats",
	"/proc/sched_debug",
	"/proc/scsi",
	"/proc/timer_list",
	"/sys/firmware",
	"/sys/devices/virtual/powercap",
	NULL,
};

/* They control the whole machine. */
static const char *const read_only_paths[] = {
	"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger", NULL,
};

struct review {
	const struct pass *pass;
	struct spec *spec;
	struct bind_judge *judge;
	size_t narrowed_binds;
	bool narrowed_kernel_files;
};

static bool is_listed(const struct strings *list, const char *path)
{
	FOR_EACH(top, list) {
		/* Listed paths are not resolved: whoever could swap one for a link would choose. */
		const char *real = path_below(*top, "/var/run") ? *top + strlen("/var") : *top;

		if (path_below(path, *top) || path_below(path, real))
			return true;
	}
	return false;
}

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

static void judge_bind(struct review *review, const struct mount *mount,
		       const struct source_facts *source, bool recursive, bool writable)
{
	const struct pass *pass = review->pass;
	const char *path = source->place.path;
	const char *danger;

	if (is_listed(&pass->policy->mounts.allow_writable, path) ||
	    (!writable && is_listed(&pass->policy->mounts.allow_read_only, path)))
		return;
	danger = bind_danger(review->judge, source, recursive, writable);
	if (!danger)
		return;
	pass_refuse(pass,
		    writable && !bind_danger(review->judge, source, recursive, false)
			    ? "make the bind read-only, or " LIST_IT
			    : LIST_IT,
		    writable ? "mounts.allow_writable" : "mounts.allow_read_only",
		    "to bind \"%.200s\"%s, which %s", path,
		    text_equal(path, mount->source)
			    ? ""
			    : arena_printf(pass->arena, " (given as \"%.200s\")", mount->source),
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
		judge_bind(review, mount, source, options->bind == REACH_ALL, !(flags & MS_RDONLY));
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
		pass_refuse(pass, "list the type under", "mounts.allow_types",
			    "to mount a file system of the type \"%.100s\" on \"%.200s\"",
			    mount->type, mount->destination);
	if ((is_proc || is_sysfs) && !policy->mounts.allow_unmasked &&
	    !text_equal(mount->destination, is_proc ? "/proc" : "/sys"))
		pass_refuse(pass, TURN_ON, "mounts.allow_unmasked",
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
		pass_refuse(pass, TURN_ON, "mounts.allow_shared",
			    "shared propagation on \"%.200s\", which carries mounts to the host",
			    destination);
}

static void restrict_mount(struct review *review, struct mount *mount)
{
	const struct pass *pass = review->pass;
	struct mount_options options = mount_options_parse(pass->arena, mount);

	FOR_EACH(propagation, &options.propagation)
		check_propagation(pass, *propagation, mount->destination);
	if ((options.flags.set & MS_REMOUNT) &&
	    !strings_contain(&pass->policy->mounts.allow_types, "remount"))
		pass_refuse(pass, "list \"remount\" under", "mounts.allow_types",
			    "to remount \"%.200s\", which could undo its flags",
			    mount->destination);
	if (options.bind)
		restrict_bind(review, mount, &options);
	else
		restrict_file_system(review, mount, &options);
}

static size_t add_missing(struct arena *arena, struct strings *list, const char *const *paths)
{
	size_t before = list->count;

	for (; *paths; paths++)
		if (!strings_contain(list, *paths))
			strings_add(arena, list, *paths);
	return list->count - before;
}

static void mask_kernel_files(const struct pass *pass, struct spec *spec)
{
	size_t added;

	if (pass->policy->mounts.allow_unmasked || !spec_namespace(spec, CLONE_NEWNS))
		return;
	added = add_missing(pass->arena, &spec->platform.masked_paths, masked_paths) +
		add_missing(pass->arena, &spec->platform.readonly_paths, read_only_paths);
	if (added)
		pass_note(pass, "mounts.allow_unmasked",
			  "%zu more paths of /proc and /sys are masked or read-only", added);
}

void restrict_mounts(const struct pass *pass, struct spec *spec)
{
	struct review review = {.pass = pass, .spec = spec};

	if (!pass->policy->mounts.restricted)
		return;
	if (pass->facts->rootfs_is_hosts &&
	    !strings_contain(&pass->policy->mounts.allow_writable, "/") &&
	    !(pass->policy->rootfs && strings_contain(&pass->policy->mounts.allow_read_only, "/")))
		pass_refuse(pass, "list \"/\" under",
			    pass->policy->rootfs ? "mounts.allow_read_only"
						 : "mounts.allow_writable",
			    "the host's own root directory as a rootfs");
	review.judge = bind_judge_new(pass);
	FOR_EACH(mount, &spec->mounts)
		restrict_mount(&review, mount);
	check_propagation(pass, spec->platform.rootfs_propagation, "/");
	mask_kernel_files(pass, spec);
	if (review.narrowed_binds)
		pass_note(
			pass, "mounts.restricted",
			"binds (%zu) are nosuid and nodev, and \"ro\" covers the mounts below them",
			review.narrowed_binds);
	if (review.narrowed_kernel_files)
		pass_note(pass, "mounts.restricted",
			  "sysfs and cgroups are read-only, so that no limit can be lifted");
}
