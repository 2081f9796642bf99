#include "checkpoint/cgroup_yard.h"

#include <sys/mount.h>
#include <sys/stat.h>

#include "cgroup/hierarchy.h"
#include "checkpoint/staging.h"

int cgroup_yard_plan(const struct subject *subject, struct cgroup_yard *yard, struct error *err)
{
	const struct mount_table *mounts = host_mounts(subject->host, err);
	struct arena *arena = subject->arena;
	struct pairs memberships = {0};

	*yard = (struct cgroup_yard){0};
	if (!mounts || hierarchy_memberships(arena, 0, &memberships, err) < 0)
		return -1;
	FOR_EACH(membership, &memberships) {
		const char *key = membership->key;
		struct cgroup_directory top = {0};

		if (!hierarchy_locate(arena, mounts, &(struct pair){key, "/"}, &top))
			return 0;
		*list_add(arena, &yard->hierarchies) =
			(struct pair){*key ? text_after(key, "name=") ?: key : "unified", top.path};
	}
	yard->path = arena_printf(arena, "%s/cgroups", staging_top(subject));
	return 0;
}

int cgroup_yard_lay_out(struct arena *arena, const struct cgroup_yard *yard, struct error *err)
{
	if (!yard->path)
		return 0;
	if (mkdir(yard->path, 0755) < 0)
		return fail_errno(err, "mkdir %s", yard->path);
	FOR_EACH(hierarchy, &yard->hierarchies) {
		const char *point = arena_printf(arena, "%s/%s", yard->path, hierarchy->key);

		if (mkdir(point, 0755) < 0 ||
		    mount(hierarchy->value, point, NULL, MS_BIND, NULL) < 0)
			return fail_errno(err, "bind %s for CRIU", hierarchy->value);
	}
	return 0;
}
