#include "container/engine_layer.h"

#include <sched.h>

#include "base/fd.h"
#include "layer/adopt.h"
#include "layer/hold.h"
#include "view/view.h"

static bool needs_hold(const struct rootfs_plan *plan)
{
	if (!plan->layer.path || plan->spec->root.is_jobs)
		return false;

	/* Only the child finds out whether it must write to the upper directory itself. */
	return plan->overlaid ? !plan->layer.is_in_pod : plan->layer.overlay != NULL;
}

static const char *find_pin(struct arena *arena, const struct rootfs_plan *plan)
{
	const struct overlay_parts *overlay = plan->layer.overlay;

	if (!overlay || !overlay->work || !strstr(plan->path, "/overlay2/"))
		return NULL;
	return arena_printf(arena, "%s/work", overlay->work);
}

static struct strings list_volumes(struct arena *arena, const struct rootfs_plan *plan)
{
	struct strings sources = {0};

	FOR_EACH(step, &plan->steps)
		if (step_is_volume(step))
			strings_add(arena, &sources, step->mount.source);
	return sources;
}

static struct hold_terms make_terms(struct arena *arena, const struct rootfs_plan *plan,
				    const struct id_maps *remap)
{
	return (struct hold_terms){
		.root = {plan->path, plan->layer.mount->device},
		.layer = plan->layer.path,
		.pinned = find_pin(arena, plan),
		.is_upper = plan->layer.overlay != NULL,
		.writes_upper = !plan->overlaid,
		.adopts = remap && plan->layer.is_podmans,
		.kept_paths = plan->hardening->keep_scratch ? plan->hardening->scratch_paths
							    : (struct strings){.count = 0},
		.remap = remap ? *remap : NO_ID_MAPS,
	};
}

static void note_unheld(struct container *container, const struct rootfs_plan *plan,
			const char *why)
{
	if (plan->overlaid)
		*list_add(container->runtime->arena, &container->summary.notes) = (struct change){
			.setting = "scratch.keep",
			.text = arena_printf(
				container->runtime->arena,
				"the rootfs is taken for an image, and never written: %s", why)};
}

int engine_layer_hold(struct container *container, int proc, const struct id_maps *remap,
		      struct rootfs_plan *plan, struct error *err)
{
	const struct host *host = &container->runtime->host;
	struct hold_request request = {.holder_dir = container->dir};
	struct id_maps wide;
	int held = 0;

	if (!needs_hold(plan))
		return 0;
	request.shared_directory = host->uid == 0 ? host_shared_directory(host) : NULL;
	request.holder_path = container_path(container);
	request.terms = make_terms(container->runtime->arena, plan, remap);
	if (request.terms.adopts)
		request.terms.volumes = list_volumes(container->runtime->arena, plan);
	if (request.shared_directory && (held = hold_take(&request, err)) < 0)
		return -1;
	if (!held) {
		note_unheld(container, plan,
			    request.shared_directory ? "another container is using it"
						     : "the caller cannot mount");
		return 0;
	}
	plan->holds_layer = true;
	plan->layer.has_view = false;

	/* In a user namespace, an overlay cannot read the marks in the engine's layers. */
	plan->uses_snapshot = rootfs_keeps_scratch(plan) && plan->layer.overlay &&
			      host->privileged && !spec_namespace(plan->spec, CLONE_NEWUSER);
	if (plan->uses_snapshot && engine_layer_snapshot(plan->layer.path, err) < 0)
		return -1;
	if (!request.terms.adopts)
		return 0;
	wide = adopt_widen(container->runtime->arena, remap);
	plan->adopting_namespace = user_namespace_make(host, proc, &wide, err);
	return plan->adopting_namespace < 0 ? -1 : 0;
}

int engine_layer_show(struct container *container, int proc, const struct id_maps *remap,
		      const struct rootfs_plan *plan, struct error *err)
{
	struct view_request view = {.path = plan->path,
				    .cgroup = &container->summary.cgroup,
				    .label = plan->label,
				    .container = remap,
				    .is_remap = remap};
	int *handed = container->init.handed;
	AUTO_CLOSE int files = -1;
	struct id_maps own;

	if (handed[HOLD_FILES] < 0)
		return 0;
	for (int which = HOLD_UPPER; which <= HOLD_FILES; which++) {
		AUTO_CLOSE int tree = fd_take(&handed[which]);

		if (tree >= 0)
			fd_replace(&files,
				   hold_keep(container->dir, (enum hold_mount)which, tree, err));
		if (tree >= 0 && files < 0)
			return -1;
	}

	/* Without an annex, a container that writes the upper directory is on the engine's overlay.
	 */
	if (!rootfs_shows_engine(plan) ||
	    (!plan->overlaid && !engine_layer_has_annex(plan->layer.path)))
		return 0;
	if (!remap && spec_namespace(plan->spec, CLONE_NEWUSER)) {
		if (user_namespace_read_maps(container->runtime->arena, proc, container->init.pid,
					     &own, err) < 0)
			return -1;
		view.container = &own;
	}
	view.files = files;
	return hold_pin(container->dir, err) < 0 ? -1 : view_mount(&view, err);
}
