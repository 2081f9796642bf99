#include "rootfs/unshifted.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/procfs.h"
#include "rootfs/tree.h"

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

/* -1 for a step that a remap leaves alone. What is wrong with a source is told where it is bound.
 */
static int open_source(const struct mount_step *step)
{
	if (step->kind != STEP_BIND || step->options.idmap || step->source_in_root ||
	    step->mount.keeps_host_ids)
		return -1;
	return open(step->mount.source, O_PATH | O_CLOEXEC);
}

static bool refuses_idmap(int source, int trial_namespace)
{
	AUTO_CLOSE int tree = tree_clone(source, REACH_TOP);

	return tree >= 0 && tree_idmap(tree, REACH_TOP, trial_namespace) < 0 && tree_cannot_idmap();
}

int unshifted_find_groups(struct arena *arena, const struct host *host, int proc,
			  const struct rootfs_plan *plan, struct ids *groups, struct error *err)
{
	const struct process *process = plan->spec->process;
	AUTO_CLOSE int trial = -1;

	if (!process || !has_other_group(&process->user))
		return 0;
	FOR_EACH(step, &plan->steps) {
		AUTO_CLOSE int source = open_source(step);
		struct stat status;

		if (source < 0 || fstat(source, &status) < 0 || status.st_gid == 0 ||
		    !has_group(&process->user, status.st_gid) || ids_contain(groups, status.st_gid))
			continue;
		if (trial < 0 && (trial = make_trial_namespace(host, proc, err)) < 0)
			return -1;
		if (refuses_idmap(source, trial))
			*list_add(arena, groups) = status.st_gid;
	}
	return 0;
}

const char *unshifted_describe(struct arena *arena, const struct mount_step *step, const char *what)
{
	return arena_printf(arena,
			    "the bind of \"%s\" on \"%s\" cannot be idmapped, so %s keep the "
			    "host's ids (unshifted)",
			    step->mount.source, step->mount.destination, what);
}

int unshifted_explain(struct arena *arena, const struct host *host, const struct rootfs_plan *plan,
		      struct changes *changes, struct error *err)
{
	AUTO_CLOSE int proc = procfs_open(err);
	AUTO_CLOSE int trial = proc < 0 ? -1 : make_trial_namespace(host, proc, err);

	if (trial < 0)
		return -1;
	FOR_EACH(step, &plan->steps) {
		AUTO_CLOSE int source = open_source(step);

		if (source >= 0 && refuses_idmap(source, trial))
			*list_add(arena, changes) = (struct change){
				.setting = "remap",
				.text = unshifted_describe(arena, step, "its files")};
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

int unshifted_check_readable(int source, const struct process *process, const struct id_maps *remap,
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
