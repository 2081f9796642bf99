#include "cgroup/vacancy.h"

#include <unistd.h>

#include "base/clock.h"
#include "cgroup/control.h"
#include "cgroup/freezer.h"
#include "cgroup/members.h"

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

int vacancy_check(struct arena *arena, const struct cgroup *cgroup, struct error *err)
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
