#include <limits.h>

#include "base/path.h"
#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/devices.h"
#include "cgroup/hierarchy.h"
#include "cgroup/limits.h"
#include "cgroup/rdt.h"
#include "cgroup/systemd.h"
#include "cgroup/traffic.h"
#include "cgroup/vacancy.h"

static int place_directories(struct arena *arena, const char *configured, const char *id,
			     struct cgroup *cgroup, struct error *err)
{
	const char *path = configured ?: id;
	const char *caller = NULL;

	if (text_equal(path_absolute(arena, "/", path), "/"))
		return fail(err, "cgroupsPath \"%s\" names no cgroup of the container's own", path);
	if (strlen(path) > PATH_MAX / 2)
		return fail(err, "cgroupsPath is too long");
	FOR_EACH(directory, &cgroup->directories) {
		const char *target = hierarchy_target(arena, cgroup->layout, directory, path);

		directory->owned = !cgroup->rootless || cgroup->unit.name ||
				   hierarchy_may_move(arena, directory, target);
		if (directory == cgroup_main_directory(cgroup))
			caller = directory->path;
		if (directory->owned)
			directory->path = target;
	}
	if (caller)
		return claim_check_ancestors(arena, cgroup, caller, err);
	if (cgroup->rootless && !configured)
		return 0;
	if (cgroup->layout == CGROUP_NONE)
		return fail(err, "no cgroup is mounted at " CGROUP_ROOT);
	return fail_code(err, EACCES,
			 "unable to apply cgroup configuration: cgroupsPath \"%s\" is not "
			 "delegated to this user: permission denied",
			 path);
}

static int plan_rdt(struct arena *arena, struct host *host, const struct cgroup_request *request,
		    struct rdt_groups *groups, struct error *err)
{
	const struct intel_rdt *config = request->spec->platform.intel_rdt;
	const char *root;

	if (!config)
		return 0;
	root = rdt_root(host, err);
	return root ? rdt_plan(arena, root, request->id, config, groups, err) : -1;
}

int cgroup_plan(struct arena *arena, struct host *host, const struct cgroup_request *request,
		struct cgroup *cgroup, struct error *err)
{
	const struct resources *resources = &request->spec->platform.resources;
	const char *path = request->spec->platform.cgroups_path;
	struct settings_list settings;
	struct device_filter devices;
	struct cgroup planned;

	if (hierarchy_discover(arena, host, &planned, err) < 0)
		return -1;
	planned.rootless = request->rootless || !host->privileged;
	planned.claim = claim_new(arena);
	if (request->systemd) {
		path = systemd_plan(arena, host, request, &planned.unit, err);
		if (!path)
			return -1;
	}
	if (place_directories(arena, path, request->id, &planned, err) < 0 ||
	    limits_plan(arena, &planned, resources, &settings, err) < 0 ||
	    device_filter_plan(arena, &resources->devices, &devices, err) < 0 ||
	    traffic_filter_check(host, &planned, request->traffic, err) < 0 ||
	    (request->systemd &&
	     systemd_check(arena, &planned, request->spec, &settings, err) < 0) ||
	    plan_rdt(arena, host, request, &planned.rdt, err) < 0 ||
	    vacancy_check(arena, &planned, err) < 0)
		return -1;
	*cgroup = planned;
	return 0;
}
