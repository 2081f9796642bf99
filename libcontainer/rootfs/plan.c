#include "rootfs/plan.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/path.h"
#include "layer/image_mount.h"

int fail_in_step(const struct mount_step *step, struct error *err)
{
	const struct mount *mount = &step->mount;

	if (step->kind == STEP_BIND)
		return fail_context(err, "%s: bind \"%s\" on \"%s\"", step->name, mount->source,
				    mount->destination);
	return fail_context(err, "%s: mount %s on \"%s\"", step->name,
			    step->kind == STEP_REMOUNT ? "again" : mount->type, mount->destination);
}

bool proc_file_may_be_covered(const char *destination)
{
	static const char *const files[] = {
		"cpuinfo",
		"diskstats",
		"loadavg",
		"meminfo",
		"net/dev",
		"slabinfo",
		"stat",
		"swaps",
		"sys/crypto/fips_enabled",
		"sys/kernel/ns_last_pid",
		"uptime",
	};
	const char *file = path_below(destination, "/proc");

	for (size_t i = 0; file && i < ARRAY_SIZE(files); i++)
		if (text_equal(file, files[i]))
			return true;
	return false;
}

static enum step_kind kind_of(const struct mount *mount, const struct mount_options *options)
{
	if (options->flags.set & MS_REMOUNT)
		return STEP_REMOUNT;
	if (options->bind)
		return STEP_BIND;
	if (text_equal(mount->type, "cgroup") || text_equal(mount->type, "cgroup2"))
		return STEP_CGROUP;
	return STEP_FILESYSTEM;
}

static struct mount_step *add_step(struct arena *arena, struct rootfs_plan *plan, const char *name,
				   const struct mount *mount)
{
	struct mount_step *step = list_add(arena, &plan->steps);

	step->name = name;
	step->mount = *mount;
	step->options = mount_options_parse(arena, mount);
	step->kind = kind_of(mount, &step->options);
	return step;
}

static void add_bind(struct arena *arena, struct rootfs_plan *plan, const char *name,
		     const char *source, const char *destination, const char *options)
{
	add_step(arena, plan, name,
		 &(struct mount){.source = source,
				 .destination = destination,
				 .options = text_split(arena, options, ",")});
}

static void locate_source(struct arena *arena, const struct rootfs_plan *plan,
			  struct mount_step *step)
{
	const char *source = path_absolute(arena, "/", step->mount.source);
	const char *inner = path_below(source, plan->spec->root.path);

	if (!inner)
		inner = path_below(source, plan->path);
	if (!inner || text_equal(plan->path, "/"))
		return;
	step->source_in_root = path_absolute(arena, "/", inner);
	for (const struct mount_step *earlier = plan->steps.items; earlier < step; earlier++)
		if (path_below(step->source_in_root, earlier->mount.destination) ||
		    path_below(earlier->mount.destination, step->source_in_root))
			step->after_earlier_mounts = true;
}

static int check_step(const struct host *host, const struct rootfs_plan *plan,
		      const struct mount_step *step, struct error *err)
{
	const struct mount *mount = &step->mount;
	const char *in_proc = path_below(mount->destination, "/proc");

	if (in_proc &&
	    (*in_proc ? !proc_file_may_be_covered(mount->destination)
		      : step->kind == STEP_FILESYSTEM && !text_equal(mount->type, "proc")))
		return fail(err, "it cannot be mounted because it is inside /proc");
	if (step->after_earlier_mounts && mount->judged.known)
		return fail_code(
			err, EPERM,
			"the policy cannot judge a source among the container's own mounts "
			"(mounts.restricted); name the host's path, or use the runtime "
			"redoubt-compat");
	if (step->options.idmap && !host->privileged)
		return fail_code(err, EPERM, "only the host's root can make an idmapped mount");
	if (step->options.idmap && !mount->uid_mappings.count && !plan->hardening->remap &&
	    !spec_namespace(plan->spec, CLONE_NEWUSER))
		return fail(err, "an idmapped mount needs mappings or a user namespace");
	return 0;
}

static int resolve_rootfs(const struct spec *spec, char path[PATH_MAX], uint64_t *mount_id,
			  struct error *err)
{
	struct statx status;

	if (!realpath(spec->root.path, path) ||
	    statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_MNT_ID, &status) < 0)
		return fail_errno(err, "root.path: invalid rootfs \"%s\"", spec->root.path);
	if (!S_ISDIR(status.stx_mode))
		return fail(err, "root.path: invalid rootfs \"%s\": it is a file", spec->root.path);
	*mount_id = status.stx_mnt_id;
	return 0;
}

/* The mount's place within the rootfs, or NULL where it is not directly inside. */
static const char *place_inside(const struct mount_entry *entry, const char *rootfs,
				uint64_t mount_id)
{
	const char *inner = entry->parent_id == mount_id ? path_below(entry->point, rootfs) : NULL;

	return inner && *inner && !text_equal(rootfs, "/") ? inner : NULL;
}

int rootfs_spell_out_submounts(struct arena *arena, struct host *host, struct spec *spec,
			       struct error *err)
{
	const struct mount_table *table = host_mounts(host, err);
	struct mounts mounts = {0};
	char path[PATH_MAX];
	uint64_t mount_id;

	/* What is wrong with the rootfs is told when its mounts are planned. */
	if (!table || resolve_rootfs(spec, path, &mount_id, err) < 0)
		return table ? 0 : -1;
	FOR_EACH(entry, table) {
		const char *inner = place_inside(entry, path, mount_id);

		if (!inner)
			continue;
		inner = path_absolute(arena, "/", inner);
		if (!spec_mounts_cover(spec, inner))
			*list_add(arena, &mounts) =
				(struct mount){.type = MOUNT_TYPE_SUBMOUNT,
					       .source = entry->point,
					       .destination = inner,
					       .options = text_split(arena, "rbind,rro", ",")};
	}
	if (!mounts.count)
		return 0;
	FOR_EACH(mount, &spec->mounts)
		*list_add(arena, &mounts) = *mount;
	spec->mounts = mounts;
	return 0;
}

/* Scratch space is saved after a stand-in has gone, and must reach no other container's layer. */
static int leave_stand_in(struct host *host, struct rootfs_plan *plan, uint64_t *mount_id,
			  struct error *err)
{
	const struct mount_table *table = host_mounts(host, err);
	const struct mount_entry *own;

	if (!table)
		return -1;
	own = mount_behind_stand_in(table, mount_table_find(table, *mount_id), plan->path);
	if (own) {
		plan->path = own->point;
		*mount_id = own->id;
	}
	return 0;
}

static int find_layer(struct arena *arena, struct host *host, struct rootfs_plan *plan,
		      uint64_t mount_id, struct error *err)
{
	const struct hardening *hardening = plan->hardening;
	bool loses_writes = hardening->rootfs == ROOTFS_EPHEMERAL ||
			    (hardening->scratch_paths.count && !hardening->keep_scratch);

	if (leave_stand_in(host, plan, &mount_id, err) < 0 ||
	    engine_layer_find(arena, host, plan->spec, plan->bundle, plan->path, mount_id,
			      &plan->layer, err) < 0)
		return -1;
	FOR_EACH(entry, &host->mounts)
		plan->has_submounts |= place_inside(entry, plan->path, mount_id) != NULL;
	if (plan->layer.is_build_step && plan->overlaid && loses_writes)
		return fail_code(err, EPERM,
				 "policy \"%s\" refuses a step of a build, whose files it would "
				 "throw away; use the runtime redoubt-persistent",
				 plan->policy);
	return 0;
}

/* Our overlay is nodev, so device nodes need a file system of their own. */
static void add_missing_dev(struct arena *arena, struct rootfs_plan *plan)
{
	FOR_EACH(mount, &plan->spec->mounts)
		if (text_equal(mount->destination, "/dev"))
			return;
	add_step(arena, plan, "root.path",
		 &(struct mount){.destination = "/dev",
				 .type = "tmpfs",
				 .source = "tmpfs",
				 .options = text_split(arena, "nosuid,mode=755,size=64k", ",")});
}

static int find_host_kernel_mounts(struct arena *arena, struct host *host, struct rootfs_plan *plan,
				   struct error *err)
{
	const struct mount_table *table = host_mounts(host, err);

	if (!table)
		return -1;
	FOR_EACH(entry, table)
		if ((text_equal(entry->type, "proc") || text_equal(entry->type, "sysfs")) &&
		    text_equal(entry->root, "/") && !path_below(entry->point, plan->path))
			strings_add(arena, &plan->host_kernel_mounts, entry->point);
	return 0;
}

static int add_steps(struct arena *arena, const struct host *host, struct rootfs_plan *plan,
		     struct error *err)
{
	const struct spec *spec = plan->spec;

	if (plan->overlaid)
		add_missing_dev(arena, plan);
	FOR_EACH(mount, &spec->mounts) {
		struct mount_step *step =
			add_step(arena, plan, spec_mount_name(arena, spec, mount), mount);

		if (step->kind == STEP_BIND)
			locate_source(arena, plan, step);
		if (plan->hardening->remap && step_is_to_be_shifted(step))
			step->overlay =
				image_mount_find(arena, &host->mounts, mount->source,
						 step_is_writable(step), &step->path_in_overlay);
		if (step->kind == STEP_FILESYSTEM && plan->hardening->remap &&
		    text_equal(mount->type, "overlay")) {
			step->overlay =
				image_mount_parse(arena, &host->mounts, &step->options.data);
			step->path_in_overlay = "/";
		}
		if (check_step(host, plan, step, err) < 0)
			return fail_in_step(step, err);
	}
	if (plan->notify_directory)
		add_bind(arena, plan, "NOTIFY_SOCKET", plan->notify_directory, "/run/notify",
			 "bind,ro,nosuid,nodev,noexec");
	return 0;
}

int rootfs_plan_make(struct arena *arena, struct host *host, struct rootfs_plan *plan,
		     struct error *err)
{
	const struct spec *spec = plan->spec;
	char path[PATH_MAX];
	uint64_t mount_id;

	if (resolve_rootfs(spec, path, &mount_id, err) < 0)
		return -1;
	if (plan->label && strpbrk(plan->label, "\"\\"))
		return fail(err, "linux.mountLabel: not an SELinux context");
	plan->path = arena_strdup(arena, path);
	plan->overlaid = plan->hardening->rootfs != ROOTFS_AS_CONFIGURED;
	if ((plan->overlaid || plan->hardening->remap) && !spec_namespace(spec, CLONE_NEWNS))
		return fail(err, "linux.namespaces: the policy's rootfs needs a mount namespace");
	if (((plan->overlaid || plan->hardening->remap) &&
	     find_layer(arena, host, plan, mount_id, err) < 0) ||
	    (plan->no_pivot && find_host_kernel_mounts(arena, host, plan, err) < 0))
		return -1;
	return add_steps(arena, host, plan, err);
}
