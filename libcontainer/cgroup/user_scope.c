#include "cgroup/user_scope.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "cgroup/bus.h"
#include "cgroup/hierarchy.h"

int user_scope_enter(struct host *host, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct unit_properties properties = {.arena = &arena};
	AUTO_BUS struct bus bus = {0};
	const struct cgroup_directory *directory;
	struct cgroup own;
	const char *name;

	if (host->privileged || cgroup_detect_layout() != CGROUP_V2)
		return 0;
	if (hierarchy_discover(&arena, host, &own, err) < 0)
		return -1;
	directory = own.directories.items;
	name = arena_printf(&arena, "redoubt-%d-%" PRIu64 ".scope", getpid(), clock_now());
	if (!directory || hierarchy_may_move(&arena, directory,
					     hierarchy_target(&arena, CGROUP_V2, directory, name)))
		return 0;
	unit_add_text(&properties, "Description", "redoubt sandbox");
	unit_add_text(&properties, "CollectMode", "inactive-or-failed");
	unit_add_number(&properties, "Delegate", "b", true);
	unit_add_number(&properties, "PIDs", "au", getpid());
	if (bus_open(&bus, true, err) < 0 || bus_start_unit(&bus, name, &properties, err) < 0)
		return fail_context(err,
				    "without root, limits need a cgroup from this user's systemd");
	return 0;
}
