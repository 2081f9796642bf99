/* The container's mounts as a list of steps, decided before anything is made. */
#pragma once

#include <sys/mount.h>

#include "cgroup/cgroup.h"
#include "ids/user_namespace.h"
#include "layer/engine.h"
#include "spec/mount_options.h"

enum step_kind { STEP_BIND, STEP_FILESYSTEM, STEP_CGROUP, STEP_REMOUNT };

struct mount_step {
	enum step_kind kind;
	const char *name; /* for errors: "mounts[3]" */
	struct mount mount;
	struct mount_options options;

	/* A bind's source within the rootfs, or NULL. It resolves as the container's paths do. */
	const char *source_in_root;
	bool after_earlier_mounts; /* which cover that source, or lie below it */

	/* Where a mount is of an image's overlay, which may have to be remapped by its layers.
	 */
	const struct overlay_parts *overlay;
	const char *path_in_overlay;
};

struct rootfs_plan {
	/* The caller's to fill. */
	const struct spec *spec;
	const char *bundle;
	const char *policy; /* its name, for refusals */
	const struct hardening *hardening;
	const struct cgroup *cgroup;
	const char *label;	      /* the mount label, where SELinux is on */
	const char *notify_directory; /* to bind on /run/notify, or NULL */
	bool no_pivot;

	/* rootfs_plan_make()'s. */
	const char *path; /* the rootfs, without symbolic links */
	bool overlaid;	  /* by an overlay of ours, which takes every write */
	bool has_submounts;
	struct engine_layer layer;
	struct strings host_kernel_mounts; /* to take away under no_pivot */
	struct {
		LIST_OF(struct mount_step);
	} steps;

	/* Once the hold on the engine's layer has been taken; see container/engine_layer.h. */
	bool holds_layer;
	bool uses_snapshot;
	int adopting_namespace; /* the idmap where layer/adopt.h needs its own; else -1 */
};

static inline bool rootfs_is_read_only(const struct rootfs_plan *plan)
{
	return plan->spec->root.readonly || plan->hardening->rootfs == ROOTFS_READ_ONLY;
}

static inline unsigned long rootfs_scratch_flags(const struct rootfs_plan *plan)
{
	return MS_NODEV | (plan->hardening->rootfs == ROOTFS_READ_ONLY ? MS_NOSUID : 0);
}

static inline bool rootfs_keeps_scratch(const struct rootfs_plan *plan)
{
	return plan->holds_layer && plan->hardening->keep_scratch;
}

/* A build's engine looks only after each step. */
static inline bool rootfs_shows_engine(const struct rootfs_plan *plan)
{
	return plan->holds_layer && !plan->layer.is_build_step;
}

/* Whether a remap would idmap its source. */
static inline bool step_is_to_be_shifted(const struct mount_step *step)
{
	return step->kind == STEP_BIND && !step->options.idmap && !step->source_in_root &&
	       !step->mount.keeps_host_ids;
}

static inline bool step_is_writable(const struct mount_step *step)
{
	return !((step->options.flags.set | step->options.recursive.set) & MS_RDONLY) &&
	       !step->mount.capped;
}

static inline bool step_is_volume(const struct mount_step *step)
{
	return step->kind == STEP_BIND && step_is_writable(step) && !step->options.idmap &&
	       !step->source_in_root;
}

/*
 * An overlay shows none of the mounts on its layers. Before hardening, this puts a read-only bind
 * for each mount inside the rootfs at the head of the spec's list, where the policy judges it.
 */
int rootfs_spell_out_submounts(struct arena *arena, struct host *host, struct spec *spec,
			       struct error *err);

int rootfs_plan_make(struct arena *arena, struct host *host, struct rootfs_plan *plan,
		     struct error *err);

/* Whether a bind may cover that file of the container's /proc, as lxcfs does. */
bool proc_file_may_be_covered(const char *destination);

/* Puts the step's name, source and destination before the error's text. Returns -1. */
int fail_in_step(const struct mount_step *step, struct error *err);
