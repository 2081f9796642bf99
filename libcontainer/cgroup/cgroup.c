#include "cgroup/cgroup.h"

#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/devices.h"
#include "cgroup/directories.h"
#include "cgroup/limits.h"
#include "cgroup/members.h"
#include "cgroup/rdt.h"
#include "cgroup/systemd.h"
#include "cgroup/traffic.h"

static int build(struct arena *arena, const struct cgroup *cgroup,
		 const struct cgroup_request *request, struct settings_list *settings,
		 struct error *err)
{
	const struct platform *platform = &request->spec->platform;
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);
	struct device_filter devices;
	int fresh = directories_make(arena, cgroup, &platform->resources.cpu, err);

	if (fresh < 0)
		return fail_context(err, "unable to apply cgroup configuration");
	settings->policy_bans_swap = request->bans_swap;
	if (limits_apply(cgroup, settings, fresh, err) < 0 ||
	    device_filter_plan(arena, &platform->resources.devices, &devices, err) < 0 ||
	    device_filter_apply(arena, cgroup, &devices, err) < 0 ||
	    traffic_filter_apply(arena, cgroup, request->traffic, err) < 0 ||
	    rdt_create(arena, &cgroup->rdt, platform->intel_rdt, err) < 0)
		return -1;
	if (request->owner.set && unified && cgroup->layout == CGROUP_V2)
		return directories_delegate(arena, unified->path, request->owner.value, err);
	return 0;
}

int cgroup_create(struct arena *arena, const struct cgroup *cgroup,
		  const struct cgroup_request *request, struct error *err)
{
	struct settings_list settings;

	/* systemd makes a scope only around a process. */
	if (cgroup->unit.name)
		return 0;
	if (limits_plan(arena, cgroup, &request->spec->platform.resources, &settings, err) < 0)
		return -1;
	return build(arena, cgroup, request, &settings, err);
}

/* Also where systemd should have put it, since the limits are only in our directories. */
static int move_process(struct arena *arena, const struct cgroup *cgroup, pid_t pid,
			struct error *err)
{
	const char *const groups[] = {cgroup->rdt.control, cgroup->rdt.monitor};
	const char *number = arena_printf(arena, "%d", pid);

	FOR_EACH(directory, &cgroup->directories) {
		struct ids members;

		if (members_list(arena, directory->path, &members, err) < 0)
			return -1;
		if ((members.count != 1 || members.items[0] != (uint32_t)pid) &&
		    control_write(directory->path, "cgroup.procs", number, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (groups[i] && control_write(groups[i], "tasks", number, err) < 0)
			return -1;
	return 0;
}

int cgroup_adopt(struct arena *arena, const struct cgroup *cgroup,
		 const struct cgroup_request *request, pid_t pid, struct error *err)
{
	struct settings_list settings;

	if (!cgroup->unit.name)
		return 0;
	if (!request)
		return systemd_attach(&cgroup->unit, pid, err);
	if (limits_plan(arena, cgroup, &request->spec->platform.resources, &settings, err) < 0 ||
	    systemd_start(arena, cgroup, request, &settings, pid, err) < 0 ||
	    build(arena, cgroup, request, &settings, err) < 0)
		return -1;
	return move_process(arena, cgroup, pid, err);
}

static int remove_cgroup(const struct cgroup *cgroup, bool ours, struct error *err)
{
	const struct systemd_unit *unit = &cgroup->unit;

	/* By itself systemd would begin with SIGTERM, and wait. */
	if (unit->name && ours && (members_kill(cgroup, err) < 0 || systemd_stop(unit, err) < 0))
		return -1;

	/* What lives in a cgroup that we never claimed is not ours. */
	if (directories_remove(cgroup, ours, err) < 0)
		return !ours && err->code == EBUSY ? 0 : -1;
	return unit->name && !ours ? systemd_stop(unit, err) : 0;
}

int cgroup_destroy(const struct cgroup *cgroup, struct error *err)
{
	int claim = claim_check(cgroup, err);

	if (claim < 0 ||
	    (claim != CLAIM_OTHER && remove_cgroup(cgroup, claim == CLAIM_OURS, err) < 0))
		return fail_context(err, "unable to remove the container's cgroup");
	return rdt_destroy(&cgroup->rdt, err);
}
