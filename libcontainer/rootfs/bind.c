/* Binds: the source is opened once, checked, cloned, and made ready before it is attached. */
#include <sys/param.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "rootfs/parts.h"
#include "rootfs/unshifted.h"

#define ACCESS_FLAGS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define ATIME_FLAGS (MS_NOATIME | MS_RELATIME | MS_STRICTATIME | MS_NODIRATIME)

static int fail_to_open(struct error *err)
{
	return fail_code(err, errno, "%s", errno_text(errno));
}

/* `inside` is what a source in the root is resolved in. */
static int open_source(const struct mount_step *step, int inside, struct error *err)
{
	const struct file_identity *judged = &step->mount.judged;
	AUTO_CLOSE int source = step->source_in_root
					? inroot_open(inside, step->source_in_root, O_PATH)
					: open(step->mount.source, O_PATH | O_CLOEXEC);
	struct stat status;

	if (source < 0)
		return fail_to_open(err);
	if (judged->known) {
		if (fstat(source, &status) < 0)
			return fail_errno(err, "stat");
		if (status.st_dev != judged->device || status.st_ino != judged->inode)
			return fail(err, "the source is no longer the file that the policy judged");
	}
	return fd_take(&source);
}

static int clone_source(int source, const struct mount_step *step, struct error *err)
{
	int tree = tree_clone(source, step->options.bind);

	return tree < 0 ? fail_errno(err, "clone") : tree;
}

/* A config knows of no remap, so what its mappings call host ids are the container's. */
static struct id_mappings compose(struct arena *arena, const struct id_mappings *own,
				  const struct id_mappings *remap)
{
	struct id_mappings composed = {0};

	FOR_EACH(first, own) {
		FOR_EACH(second, remap) {
			uint32_t start = MAX(first->host_id, second->container_id);
			uint32_t end = MIN(first->host_id + first->size,
					   second->container_id + second->size);

			if (start < end)
				*list_add(arena, &composed) = (struct id_mapping){
					first->container_id + (start - first->host_id),
					second->host_id + (start - second->container_id),
					end - start};
		}
	}
	return composed;
}

int rootfs_serve_source(const struct host *host, int proc, int user_namespace,
			const struct id_maps *remap, const struct mount_step *step, int *tree,
			struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct id_maps maps = {step->mount.uid_mappings, step->mount.gid_mappings};
	AUTO_CLOSE int own_namespace = -1;
	AUTO_CLOSE int source = -1;

	if (*tree < 0) {
		source = open_source(step, -1, err);
		*tree = source < 0 ? -1 : clone_source(source, step, err);
		if (*tree < 0)
			return -1;

		/* A clone from the host's namespace is a peer of the host's mount. */
		if (tree_set_propagation(*tree, MS_SLAVE | MS_REC) < 0)
			return fail_errno(err, "stop propagation");
	}
	if (!step->options.idmap)
		return 0;
	if (remap && maps.uids.count) {
		maps.uids = compose(&arena, &maps.uids, &remap->uids);
		maps.gids = compose(&arena, &maps.gids, &remap->gids);
		if (!maps.uids.count || !maps.gids.count)
			return fail(err, "its mappings lead to no id of the container's");
	}
	if (maps.uids.count) {
		user_namespace = own_namespace = user_namespace_make(host, proc, &maps, err);
		if (own_namespace < 0)
			return -1;
	}
	if (tree_idmap(*tree, step->options.idmap, user_namespace) < 0)
		return fail_errno(err, "idmap");
	return 0;
}

/* As runc: once any flag is named, the others are off, and one atime flag sets them all. */
static int apply_flags(int tree, struct mount_flags named)
{
	struct mount_flags least = {named.set, named.clear & ~(unsigned long)ATIME_FLAGS};
	struct mount_flags exact;

	if (!named.set && !named.clear)
		return 0;
	least.clear |= MS_NOSYMFOLLOW & ~named.set;
	if (named.set & ATIME_FLAGS)
		least.clear |= ATIME_FLAGS & ~named.set;
	exact = (struct mount_flags){named.set, least.clear | (ACCESS_FLAGS & ~named.set)};
	if (tree_set_flags(tree, REACH_TOP, exact) == 0)
		return 0;

	/* In a user namespace the source's flags are locked; those that were not named stay. */
	return errno == EPERM ? tree_set_flags(tree, REACH_TOP, least) : -1;
}

int bind_apply_options(int tree, const struct mount_options *options, struct error *err)
{
	if (apply_flags(tree, options->flags) < 0 ||
	    tree_set_flags(tree, REACH_ALL, options->recursive) < 0)
		return fail_errno(err, "set the flags");
	FOR_EACH(propagation, &options->propagation)
		if (tree_set_propagation(tree, *propagation) < 0)
			return fail_errno(err, "set the propagation");
	return 0;
}

static int remap_source(struct rootfs *rootfs, const struct mount_step *step, int tree,
			struct error *err)
{
	const char *what = "the mounts below it";

	if (tree_idmap(tree, REACH_ALL, rootfs->remap_namespace) == 0)
		return 0;
	if (!tree_cannot_idmap())
		return fail_errno(err, "idmap");
	if (tree_idmap(tree, REACH_TOP, rootfs->remap_namespace) < 0) {
		if (!tree_cannot_idmap())
			return fail_errno(err, "idmap");
		if (unshifted_check_readable(tree, rootfs->plan->spec->process, rootfs->remap,
					     err) < 0)
			return -1;
		what = "its files";
	}
	rootfs->helper.note(rootfs->helper.context, unshifted_describe(rootfs->arena, step, what));
	return 0;
}

/*
 * A source above the rootfs would bring along the container's own mounts, as they are before their
 * masks. Our overlay's stage is unbindable, so only a root without one needs this.
 */
static bool clones_early(const struct rootfs *rootfs, const struct mount_step *step)
{
	return step->mount.judged.known && !rootfs->plan->overlaid;
}

int bind_gather(struct rootfs *rootfs, const struct mount_step *step, int *source,
		struct error *err)
{
	if (step->after_earlier_mounts)
		return 0;
	*source = open_source(step, rootfs->location, err);
	if (*source < 0 && err->code == EACCES && rootfs->in_user_namespace &&
	    !step->source_in_root)
		return 0;
	if (*source >= 0 && clones_early(rootfs, step))
		fd_replace(source, clone_source(*source, step, err));
	return *source < 0 ? -1 : 0;
}

int bind_make(struct rootfs *rootfs, const struct mount_step *step, int *gathered,
	      struct error *err)
{
	AUTO_CLOSE int source = step->after_earlier_mounts ? open_source(step, rootfs->root, err)
							   : fd_take(gathered);
	bool out_of_reach = source < 0 && !step->after_earlier_mounts;
	AUTO_CLOSE int tree = source < 0 || clones_early(rootfs, step)
				      ? fd_take(&source)
				      : clone_source(source, step, err);

	if (tree < 0 && !out_of_reach)
		return -1;
	if (out_of_reach || step->options.idmap) {
		if (rootfs->helper.serve_source(rootfs->helper.context,
						(size_t)(step - rootfs->plan->steps.items), &tree,
						err) < 0)
			return -1;
	} else if (rootfs->remap && !step->after_earlier_mounts && !step->mount.keeps_host_ids &&
		   remap_source(rootfs, step, tree, err) < 0) {
		return -1;
	}
	/* What the host mounts there later would arrive unjudged, and writable. */
	if ((rootfs->plan->overlaid || rootfs->remap) && !step->options.propagation.count &&
	    tree_set_propagation(tree, MS_PRIVATE | MS_REC) < 0)
		return fail_errno(err, "stop propagation");
	return bind_apply_options(tree, &step->options, err) < 0 ? -1 : fd_take(&tree);
}
