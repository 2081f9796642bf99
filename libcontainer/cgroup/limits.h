/* Resources as a list of writes to control files: first planned as data, then carried out. */
#pragma once

#include "cgroup/settings.h"

/* For the host's version, with a check that the container owns a directory for each setting. */
int limits_plan(struct arena *arena, const struct cgroup *cgroup, const struct resources *resources,
		struct settings_list *list, struct error *err);

/* `fresh` says that every directory has just been made. */
int limits_apply(const struct cgroup *cgroup, const struct settings_list *list, bool fresh,
		 struct error *err);

/* What the list's files hold now. Those with a line for each device are left out. */
struct settings_list limits_snapshot(const struct cgroup *cgroup, const struct settings_list *list);

/* Writes back what has changed since the snapshot. */
int limits_restore(const struct cgroup *cgroup, const struct settings_list *snapshot,
		   struct error *err);
