/*
 * Building the container's file tree, in its first process, in five stages:
 *
 *     rootfs_gather()   opens everything of the host's, before the first mount
 *     rootfs_mount()    the root and scratch space; it waits for no answer from the runtime
 *     rootfs_furnish()  the config's mounts and the devices
 *     rootfs_seal()     masks, and all that ends up read-only (hooks run before this)
 *     rootfs_enter()    pivots
 *
 * Descriptors that it holds are left for the child's sweep of strays.
 */
#pragma once

#include "layer/lasting.h"
#include "layer/terms.h"
#include "rootfs/plan.h"

/* What the child asks of the runtime, which has kept the host's privilege. */
struct rootfs_helper {
	void *context;

	/* Has rootfs_serve_source() called for the step, and replaces *tree with its result. */
	int (*serve_source)(void *context, size_t step, int *tree, struct error *err);

	/* Gives the runtime an unattached mount for its hold on the engine's layer. */
	int (*hand_over)(void *context, enum hold_mount which, int tree, struct error *err);

	/* Records something that `explain` should tell. */
	void (*note)(void *context, const char *text);
};

struct descriptors {
	LIST_OF(int);
};

struct rootfs;

/* For overlay_mount(). */
struct overlay_order {
	struct descriptors lower; /* unattached, topmost first; they are used up */
	const char *options;	  /* ",a,b=c" */
	unsigned long flags;	  /* MS_* */
	const char *source;	  /* for the mount table; NULL for "overlay" */

	/* With neither of these it is read-only. */
	bool writes_stage;
	const char *engine_upper; /* the name of its upper directory in `store` */
	int store;		  /* an unattached mount that holds that and its annex */

	int upper; /* with writes_stage, gets the upper directory */

	/* May be NULL. Called before the mount, after which a layer must not be touched. */
	int (*fill_upper)(struct rootfs *rootfs, int upper, struct error *err);
};

/* The mounts that later work starts from, since their paths could be swapped meanwhile. */
enum { ANCHOR_DEV, ANCHOR_PROC, ANCHOR_SYS, ANCHORS };

struct rootfs {
	/* The caller's to fill. */
	struct arena *arena;
	const struct rootfs_plan *plan;
	struct rootfs_helper helper;
	const struct id_maps *remap; /* or NULL */
	int remap_namespace;	     /* the user namespace with those maps */
	bool in_user_namespace;	     /* already, so that devices must be bound */

	int root; /* once it is mounted; else -1 */

	/* Private. */
	int location;		   /* the rootfs's directory on the host */
	int anchors[ANCHORS];	   /* what is mounted on each of anchor_paths, or -1 */
	int stage;		   /* see overlay.h; or -1 */
	unsigned overlays;	   /* how many were made there */
	int null_device;	   /* the host's */
	struct overlay_order base; /* what the root is made of */
	const char *base_path;	   /* where the rootfs lies within that */
	struct lasting_load earlier_runs;
	bool is_remade;		      /* from the layers of the engine's overlay */
	struct descriptors sources;   /* one for each step; -1 unless it binds */
	struct devices devices;	      /* the config's, and the default ones */
	struct descriptors nodes;     /* the host's file for each device that is bound */
	struct descriptors read_only; /* mounts that stay writable until the seal */
	struct capped_bind *capped;   /* see capped.h */
};

int rootfs_gather(struct rootfs *rootfs, struct error *err);

/* The caller's file-system ids must by now be those of the container's root. */
int rootfs_mount(struct rootfs *rootfs, struct error *err);
int rootfs_furnish(struct rootfs *rootfs, struct error *err);

/* Binds the container's side of a terminal on /dev/console. */
int rootfs_bind_console(struct rootfs *rootfs, int terminal, struct error *err);

int rootfs_seal(struct rootfs *rootfs, struct error *err);
int rootfs_enter(struct rootfs *rootfs, struct error *err);

/* After a failure: takes back the mounts where no namespace of the container's own ends them. */
void rootfs_abandon(struct rootfs *rootfs);
