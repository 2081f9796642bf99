/* How a cgroup is saved with its container. */
#include "cgroup/cgroup.h"

static const struct named_value layout_names[] = {
	{"none", CGROUP_NONE}, {"v1", CGROUP_V1}, {"hybrid", CGROUP_HYBRID}, {"v2", CGROUP_V2}, {0},
};
static const struct json_type layout_type = JSON_ENUM("cgroup layout", layout_names);
static const struct json_field directory_fields[] = {
	JSON_FIELD(struct cgroup_directory, controllers, "controllers", json_string),
	JSON_FIELD(struct cgroup_directory, mount_point, "mountPoint", json_string, JSON_REQUIRED),
	JSON_FIELD(struct cgroup_directory, path, "path", json_string, JSON_REQUIRED),
	JSON_FIELD(struct cgroup_directory, owned, "owned", json_bool),
	{0},
};
static const struct json_type directory_type =
	JSON_STRUCT(struct cgroup_directory, directory_fields);
static const struct json_type directories_type = JSON_LIST(directory_type);
static const struct json_field unit_fields[] = {
	JSON_FIELD(struct systemd_unit, name, "name", json_string),
	JSON_FIELD(struct systemd_unit, slice, "slice", json_string),
	JSON_FIELD(struct systemd_unit, user, "user", json_bool),
	{0},
};
static const struct json_type unit_type = JSON_STRUCT(struct systemd_unit, unit_fields);
static const struct json_field rdt_fields[] = {
	JSON_FIELD(struct rdt_groups, control, "control", json_string),
	JSON_FIELD(struct rdt_groups, monitor, "monitor", json_string),
	JSON_FIELD(struct rdt_groups, owned, "owned", json_bool),
	{0},
};
static const struct json_type rdt_type = JSON_STRUCT(struct rdt_groups, rdt_fields);
static const struct json_field cgroup_fields[] = {
	JSON_FIELD(struct cgroup, layout, "layout", layout_type),
	JSON_FIELD(struct cgroup, directories, "directories", directories_type),
	JSON_FIELD(struct cgroup, claim, "claim", json_string),
	JSON_FIELD(struct cgroup, rootless, "rootless", json_bool),
	JSON_FIELD(struct cgroup, unit, "unit", unit_type),
	JSON_FIELD(struct cgroup, rdt, "intelRdt", rdt_type),
	{0},
};
const struct json_type cgroup_type = JSON_STRUCT(struct cgroup, cgroup_fields);
