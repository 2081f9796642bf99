/* Binds: the source is opened once, checked, cloned, and made ready before it is attached. */
#include "base/fd.h"
#include "rootfs/capped.h"
#include "rootfs/overlay.h"
#include "rootfs/parts.h"
#include "rootfs/source.h"
#include "rootfs/unshifted.h"

#define ACCESS_FLAGS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define ATIME_FLAGS (MS_NOATIME | MS_RELATIME | MS_STRICTATIME | MS_NODIRATIME)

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
	if (mountfd_set_flags(tree, REACH_TOP, exact) == 0)
		return 0;

	/* In a user namespace the source's flags are locked; those that were not named stay. */
	return errno == EPERM ? mountfd_set_flags(tree, REACH_TOP, least) : -1;
}

int bind_apply_options(int tree, const struct mount_options *options, struct error *err)
{
	if (apply_flags(tree, options->flags) < 0 ||
	    mountfd_set_flags(tree, REACH_ALL, options->recursive) < 0)
		return fail_errno(err, "set the flags");
	FOR_EACH(propagation, &options->propagation)
		if (mountfd_set_propagation(tree, *propagation) < 0)
			return fail_errno(err, "set the propagation");
	return 0;
}

static int remap_source(struct rootfs *rootfs, const struct mount_step *step, int *tree,
			struct error *err)
{
	const char *arrivals = unshifted_describe_arrivals(rootfs->arena, step);
	bool adopts = rootfs->plan->adopting_namespace >= 0 && step_is_volume(step);
	int shifted = unshifted_try(
		*tree, adopts ? rootfs->plan->adopting_namespace : rootfs->remap_namespace, err);
	const char *note;

	if (arrivals)
		rootfs->helper.note(rootfs->helper.context, arrivals);
	if (shifted == SHIFTED_NOTHING) {
		int remade = overlay_remap_image(rootfs, step, tree, err);

		shifted = remade < 0 ? -1 : remade ? SHIFTED_ALL : shifted;
	}
	if (shifted < 0 || shifted == SHIFTED_ALL)
		return shifted < 0 ? -1 : 0;
	if (shifted == SHIFTED_NOTHING &&
	    unshifted_give_engines_file(step, *tree, rootfs->remap, err) < 0)
		return -1;
	note = unshifted_judge(rootfs->arena, rootfs->plan, step, *tree, (enum shift)shifted,
			       rootfs->remap, err);
	if (note)
		rootfs->helper.note(rootfs->helper.context, note);
	return note ? 0 : -1;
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
	*source = source_open(step, rootfs->location, err);
	if (*source < 0 && err->code == EACCES && rootfs->in_user_namespace &&
	    !step->source_in_root)
		return 0;
	if (*source >= 0 && step->mount.capped && capped_gather(rootfs, step, *source, err) < 0)
		return -1;
	if (*source >= 0 && clones_early(rootfs, step))
		fd_replace(source, source_clone(*source, step, err));
	return *source < 0 ? -1 : 0;
}

/* The runtime reaches sources that we cannot, and only it can make the idmappings of the config. */
static int ask_runtime(struct rootfs *rootfs, const struct mount_step *step, int *tree,
		       struct error *err)
{
	return rootfs->helper.serve_source(rootfs->helper.context,
					   (size_t)(step - rootfs->plan->steps.items), tree, err);
}

static int take_tree(struct rootfs *rootfs, const struct mount_step *step, int *gathered, int *tree,
		     struct error *err)
{
	AUTO_CLOSE int source = fd_take(gathered);

	/* It is among the container's own mounts. */
	if (step->after_earlier_mounts) {
		source = source_open(step, rootfs->root, err);
		if (source < 0)
			return -1;
	}

	/* It is out of our reach. */
	if (source < 0)
		return ask_runtime(rootfs, step, tree, err);
	*tree = clones_early(rootfs, step) ? fd_take(&source) : source_clone(source, step, err);
	if (*tree < 0)
		return -1;
	if (step->options.idmap)
		return ask_runtime(rootfs, step, tree, err);
	if (rootfs->remap && !step->after_earlier_mounts && !step->mount.keeps_host_ids)
		return remap_source(rootfs, step, tree, err);
	return 0;
}

/* A capped bind that cannot have an overlay is bound as any other, but read-only. */
static int make_read_only(struct rootfs *rootfs, const struct mount_step *step, int tree,
			  struct error *err)
{
	rootfs->helper.note(
		rootfs->helper.context,
		arena_printf(rootfs->arena,
			     "%s is read-only, since writes to it cannot be capped on this host",
			     step->mount.destination));
	if (mountfd_set_flags(tree, REACH_ALL, (struct mount_flags){.set = MS_RDONLY}) < 0)
		return fail_errno(err, "make it read-only");
	return 0;
}

int bind_make(struct rootfs *rootfs, const struct mount_step *step, int *gathered,
	      struct error *err)
{
	AUTO_CLOSE int tree = -1;
	int capped = step->mount.capped ? capped_make(rootfs, step, &tree, err) : 0;

	if (capped < 0 || (!capped && take_tree(rootfs, step, gathered, &tree, err) < 0))
		return -1;

	/* What the host mounts there later would arrive unjudged, and writable. */
	if ((rootfs->plan->overlaid || rootfs->remap) && !step->options.propagation.count &&
	    mountfd_set_propagation(tree, MS_PRIVATE | MS_REC) < 0)
		return fail_errno(err, "stop propagation");
	if (bind_apply_options(tree, &step->options, err) < 0 ||
	    (step->mount.capped && !capped && make_read_only(rootfs, step, tree, err) < 0))
		return -1;
	return fd_take(&tree);
}
