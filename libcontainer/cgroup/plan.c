#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/devices.h"
#include "cgroup/hierarchy.h"
#include "cgroup/limits.h"
#include "cgroup/members.h"
#include "cgroup/plan.h"
#include "cgroup/rdt.h"
#include "cgroup/systemd.h"
#include "cgroup/traffic.h"

const char *plan_path(struct arena *arena, enum cgroup_layout layout,
		      const struct cgroup_directory *own, const char *path)
{
	const char *base = own->path;

	/* On v2 the caller's own cgroup, having processes, can give its children no controller. */
	if (path[0] == '/')
		base = own->mount_point;
	else if (layout == CGROUP_V2 && !text_equal(own->path, own->mount_point))
		base = path_parent(arena, own->path);
	return hierarchy_join(arena, base, path);
}

static bool is_writable(const char *path)
{
	return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

bool plan_may_move(struct arena *arena, const struct cgroup_directory *own, const char *path)
{
	const char *common = path;

	while (!is_writable(path))
		if (errno == ENOENT && !text_equal(path, own->mount_point))
			path = path_parent(arena, path);
		else
			return false;
	if (own->controllers)
		return true;
	while (!path_below(own->path, common))
		common = path_parent(arena, common);
	return is_writable(arena_printf(arena, "%s/cgroup.procs", common));
}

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
		const char *target = plan_path(arena, cgroup->layout, directory, path);

		directory->owned = !cgroup->rootless || cgroup->unit.name ||
				   plan_may_move(arena, directory, target);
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

/* No list shows another pid namespace's processes, nor those that are just ending. */
static int check_unpopulated(const char *path, struct error *err)
{
	if (control_await_event(path, "populated", 0, deadline_after(NS_PER_SECOND), err) == 0 ||
	    control_is_gone(err->code))
		return 0;
	if (err->code != ETIMEDOUT)
		return -1;
	return fail_code(err, EBUSY,
			 "container's cgroup is not empty: %s has processes that cannot be seen "
			 "from this pid namespace",
			 path);
}

int plan_check_unused(struct arena *arena, const struct cgroup *cgroup, struct error *err)
{
	bool exists = false;
	int frozen;

	FOR_EACH(directory, &cgroup->directories) {
		struct ids pids = {0};

		if (!directory->owned || access(directory->path, F_OK) < 0)
			continue;
		exists = true;
		if (members_list(arena, directory->path, &pids, err) < 0)
			return -1;
		if (pids.count)
			return fail_code(
				err, EBUSY,
				"container's cgroup is not empty: %zu process(es) found in %s",
				pids.count, directory->path);
		if (!directory->controllers && check_unpopulated(directory->path, err) < 0)
			return -1;
	}
	frozen = exists ? freezer_is_frozen(cgroup, err) : 0;
	return frozen > 0 ? fail(err, "container's cgroup unexpectedly frozen") : frozen;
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
	    plan_check_unused(arena, &planned, err) < 0)
		return -1;
	*cgroup = planned;
	return 0;
}
