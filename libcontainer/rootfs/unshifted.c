#include "rootfs/unshifted.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/procfs.h"
#include "rootfs/mountfd.h"

#define MQUEUE_MAGIC 0x19800202 /* which no header has */

static bool has_group(const struct user *user, uint32_t gid)
{
	return gid == user->gid || ids_contain(&user->additional_gids, gid);
}

static bool has_other_group(const struct user *user)
{
	FOR_EACH(gid, &user->additional_gids)
		if (*gid)
			return true;
	return user->gid != 0;
}

static int make_trial_namespace(const struct host *host, int proc, struct error *err)
{
	struct id_mapping any = {.host_id = 1, .size = 1};

	return user_namespace_make(host, proc, &(struct id_maps){{&any, 1, 1}, {&any, 1, 1}}, err);
}

int unshifted_open_source(const struct mount_step *step)
{
	return step_is_to_be_shifted(step) ? open(step->mount.source, O_PATH | O_CLOEXEC) : -1;
}

int unshifted_try(int tree, int user_namespace, struct error *err)
{
	if (mountfd_idmap(tree, REACH_ALL, user_namespace) == 0)
		return SHIFTED_ALL;
	if (mountfd_cannot_idmap() && mountfd_idmap(tree, REACH_TOP, user_namespace) == 0)
		return SHIFTED_TOP;
	return mountfd_cannot_idmap() ? SHIFTED_NOTHING : fail_errno(err, "idmap");
}

static bool refuses_idmap(const struct mount_step *step, int trial_namespace)
{
	AUTO_CLOSE int source = unshifted_open_source(step);
	AUTO_CLOSE int tree = source < 0 ? -1 : mountfd_clone(source, REACH_TOP);

	return tree >= 0 && mountfd_idmap(tree, REACH_TOP, trial_namespace) < 0 &&
	       mountfd_cannot_idmap();
}

int unshifted_find_groups(struct arena *arena, const struct host *host, int proc,
			  const struct rootfs_plan *plan, struct ids *groups, struct error *err)
{
	const struct process *process = plan->spec->process;
	AUTO_CLOSE int trial = -1;

	if (!process || !has_other_group(&process->user))
		return 0;
	FOR_EACH(step, &plan->steps) {
		struct stat status;

		if (!step_is_to_be_shifted(step) || stat(step->mount.source, &status) < 0 ||
		    status.st_gid == 0 || !has_group(&process->user, status.st_gid) ||
		    ids_contain(groups, status.st_gid))
			continue;
		if (trial < 0 && (trial = make_trial_namespace(host, proc, err)) < 0)
			return -1;
		if (refuses_idmap(step, trial))
			*list_add(arena, groups) = status.st_gid;
	}
	return 0;
}

static bool is_readable(const struct stat *status, const struct user *user,
			const struct id_maps *remap)
{
	uint32_t host_id;

	if (id_mappings_to_host(&remap->uids, user->uid, &host_id) && host_id == status->st_uid)
		return status->st_mode & S_IRUSR;
	if (has_group(user, status->st_gid) &&
	    id_mappings_to_host(&remap->gids, status->st_gid, &host_id) &&
	    host_id == status->st_gid)
		return status->st_mode & S_IRGRP;
	return status->st_mode & S_IROTH;
}

static int check_readable(int source, const struct process *process, const struct id_maps *remap,
			  struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names = {0};
	struct stat status;

	if (!process)
		return 0;

	/* The kubelet's directories are open to all; the modes that matter are their files'. */
	if (faccessat(source, "..data", F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
	    directory_list(&arena, source, ".", &names, err) < 0)
		return -1;
	strings_add(&arena, &names, "");
	FOR_EACH(name, &names) {
		AUTO_CLOSE int file = **name ? inroot_open(source, *name, O_PATH) : -1;

		if (fstat(**name ? file : source, &status) == 0 &&
		    !is_readable(&status, &process->user, remap))
			return fail(
				err,
				"this kernel cannot idmap the source, so under the policy's "
				"\"remap\" "
				"the process could not read %s; let others read it, or give it a "
				"non-zero group of the process (a pod's fsGroup)",
				**name ? *name : "it");
	}
	return 0;
}

/* A pod keeps its ids for as long as such a tmpfs lasts, and an engine makes /dev/shm anew. */
static bool ends_with_lease(const struct mount_step *step)
{
	const char *source = step->mount.source;

	return strstr(source, "/volumes/kubernetes.io~") || strstr(source, "/volume-subpaths/") ||
	       strstr(source, "/userdata/") || text_equal(step->mount.destination, "/dev/shm");
}

static bool would_strand_files(const struct mount_step *step, int tree, enum shift shift)
{
	static const unsigned long kernels_own[] = {
		PROC_SUPER_MAGIC,   SYSFS_MAGIC,  CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,
		DEVPTS_SUPER_MAGIC, BPF_FS_MAGIC, DEBUGFS_MAGIC,      TRACEFS_MAGIC,
		HUGETLBFS_MAGIC,    MQUEUE_MAGIC,
	};
	struct statfs filesystem;
	struct stat status;

	if (!step_is_writable(step) || (path_below(step->mount.source, "/dev") &&
					!text_after(step->mount.source, "/dev/shm/")))
		return false;
	if (fstat(tree, &status) < 0 || fstatfs(tree, &filesystem) < 0 || shift == SHIFTED_TOP)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(kernels_own); i++)
		if ((unsigned long)filesystem.f_type == kernels_own[i])
			return false;
	return S_ISDIR(status.st_mode) &&
	       !(filesystem.f_type == TMPFS_MAGIC && ends_with_lease(step));
}

const char *unshifted_judge(struct arena *arena, const struct rootfs_plan *plan,
			    const struct mount_step *step, int tree, enum shift shift,
			    const struct id_maps *remap, struct error *err)
{
	const struct process *process = plan->spec->process;
	bool keeps_ids = plan->hardening->keep_ids && process && process->user.uid != 0;

	if (!keeps_ids && would_strand_files(step, tree, shift)) {
		error_set(
			err, EPERM,
			"policy \"%s\" refuses a writable volume %s cannot be idmapped, since "
			"its files would be locked away after a restart; bind it read-only, or "
			"run as a user other than root with \"keep_ids\": true in a policy of your "
			"own, or set \"remap\": false there",
			plan->policy, shift == SHIFTED_TOP ? "with a mount inside that" : "that");
		return NULL;
	}
	if (shift == SHIFTED_NOTHING && check_readable(tree, process, remap, err) < 0)
		return NULL;
	return arena_printf(arena,
			    "the bind of \"%s\" on \"%s\" cannot be idmapped, so %s keep the "
			    "host's ids (unshifted)",
			    step->mount.source, step->mount.destination,
			    shift == SHIFTED_TOP ? "the mounts below it" : "its files");
}

int unshifted_give_engines_file(const struct mount_step *step, int tree,
				const struct id_maps *remap, struct error *err)
{
	const struct owner root = id_maps_apply(remap, (struct owner){0, 0});
	const char *name = path_name(step->mount.source);
	struct stat status;

	if (!step_is_writable(step) || !strstr(step->mount.source, "/userdata/") ||
	    !text_equal(text_after(step->mount.destination, "/etc/"), name))
		return 0;
	if (fstat(tree, &status) < 0 ||
	    (S_ISREG(status.st_mode) && fchownat(tree, "", root.uid, root.gid, AT_EMPTY_PATH) < 0))
		return fail_errno(err, "give it to the container's root");
	return 0;
}

const char *unshifted_describe_arrivals(struct arena *arena, const struct mount_step *step)
{
	const struct constants *asked = &step->options.propagation;

	if (!asked->count || !(asked->items[asked->count - 1] & (MS_SLAVE | MS_SHARED)))
		return NULL;
	return arena_printf(arena,
			    "the kernel does not idmap a mount that propagates into \"%s\" later, "
			    "so its files will keep the host's ids (unshifted)",
			    step->mount.destination);
}

static void add_note(struct arena *arena, struct changes *changes, const char *text)
{
	if (text)
		*list_add(arena, changes) = (struct change){.setting = "remap", .text = text};
}

int unshifted_explain(struct arena *arena, const struct host *host, const struct rootfs_plan *plan,
		      const struct id_maps *remap, struct changes *changes, struct error *err)
{
	AUTO_CLOSE int proc = procfs_open(err);
	AUTO_CLOSE int trial = proc < 0 ? -1 : make_trial_namespace(host, proc, err);

	if (trial < 0)
		return -1;
	FOR_EACH(step, &plan->steps) {
		AUTO_CLOSE int source = unshifted_open_source(step);
		AUTO_CLOSE int tree = source < 0 ? -1 : mountfd_clone(source, step->options.bind);
		int shift =
			tree < 0 || step->overlay ? SHIFTED_ALL : unshifted_try(tree, trial, err);
		const char *note = NULL;

		if (shift < 0 || (shift != SHIFTED_ALL &&
				  !(note = unshifted_judge(arena, plan, step, tree,
							   (enum shift)shift, remap, err))))
			return fail_in_step(step, err);
		add_note(arena, changes, note);
		add_note(arena, changes,
			 tree < 0 ? NULL : unshifted_describe_arrivals(arena, step));
	}
	return 0;
}
