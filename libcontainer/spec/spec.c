#include "spec/spec.h"

#include <linux/mempolicy.h>
#include <linux/sched.h>
#include <sys/personality.h>

#include "base/path.h"
#include "spec/mount_options.h"

/* clang-format off */
const struct named_value namespace_names[] = {
	{"cgroup", CLONE_NEWCGROUP}, {"ipc", CLONE_NEWIPC}, {"mount", CLONE_NEWNS},
	{"network", CLONE_NEWNET}, {"pid", CLONE_NEWPID}, {"time", CLONE_NEWTIME},
	{"user", CLONE_NEWUSER}, {"uts", CLONE_NEWUTS},
	{0},
};

const struct named_value memory_policy_mode_names[] = {
	{"MPOL_BIND", MPOL_BIND}, {"MPOL_DEFAULT", MPOL_DEFAULT},
	{"MPOL_INTERLEAVE", MPOL_INTERLEAVE}, {"MPOL_LOCAL", MPOL_LOCAL},
	{"MPOL_PREFERRED", MPOL_PREFERRED},
	/* Newer than some kernel headers. */
	{"MPOL_PREFERRED_MANY", 5}, {"MPOL_WEIGHTED_INTERLEAVE", 6},
	{0},
};

const struct named_value memory_policy_flag_names[] = {
	{"MPOL_F_NUMA_BALANCING", MPOL_F_NUMA_BALANCING},
	{"MPOL_F_RELATIVE_NODES", MPOL_F_RELATIVE_NODES},
	{"MPOL_F_STATIC_NODES", MPOL_F_STATIC_NODES},
	{0},
};

static const struct named_value device_type_names[] = {
	{"c", 'c'}, {"u", 'u'}, {"b", 'b'}, {"p", 'p'}, {0},
};

static const struct named_value domain_names[] = {
	{"LINUX", PER_LINUX}, {"LINUX32", PER_LINUX32}, {0},
};
/* clang-format on */

static const struct json_field mapping_fields[] = {
	JSON_FIELD(struct id_mapping, container_id, "containerID", id_type, JSON_ALWAYS),
	JSON_FIELD(struct id_mapping, host_id, "hostID", id_type, JSON_ALWAYS),
	JSON_FIELD(struct id_mapping, size, "size", json_u32, JSON_REQUIRED),
	{0},
};
static const struct json_type mapping_type = JSON_STRUCT(struct id_mapping, mapping_fields);
const struct json_type id_mappings_type = JSON_LIST(mapping_type);

static const struct json_field mount_fields[] = {
	JSON_FIELD(struct mount, destination, "destination", json_string, JSON_REQUIRED),
	JSON_FIELD(struct mount, type, "type", json_string),
	JSON_FIELD(struct mount, source, "source", json_string),
	JSON_FIELD(struct mount, options, "options", json_strings),
	JSON_FIELD(struct mount, uid_mappings, "uidMappings", id_mappings_type),
	JSON_FIELD(struct mount, gid_mappings, "gidMappings", id_mappings_type),
	{0},
};
static const struct json_type mount_type = JSON_STRUCT(struct mount, mount_fields);
static const struct json_type mounts_type = JSON_LIST(mount_type);

static const struct json_type seconds_type = JSON_INTEGER(int64_t, 1, INT32_MAX);
static const struct json_type optional_seconds = JSON_OPTIONAL(struct optional_i64, seconds_type);
static const struct json_field hook_fields[] = {
	JSON_FIELD(struct hook, path, "path", json_string, JSON_REQUIRED),
	JSON_FIELD(struct hook, args, "args", json_strings),
	JSON_FIELD(struct hook, env, "env", json_strings),
	JSON_FIELD(struct hook, timeout, "timeout", optional_seconds),
	{0},
};
static const struct json_type hook_type = JSON_STRUCT(struct hook, hook_fields);
static const struct json_type hooks_type = JSON_LIST(hook_type);

#define HOOKS(kind, key) [kind] = JSON_FIELD(struct hook_lists, of[kind], key, hooks_type)
static const struct json_field hook_lists_fields[HOOK_KINDS + 1] = {
	HOOKS(HOOK_PRESTART, "prestart"),
	HOOKS(HOOK_CREATE_RUNTIME, "createRuntime"),
	HOOKS(HOOK_CREATE_CONTAINER, "createContainer"),
	HOOKS(HOOK_START_CONTAINER, "startContainer"),
	HOOKS(HOOK_POSTSTART, "poststart"),
	HOOKS(HOOK_POSTSTOP, "poststop"),
};
static const struct json_type hook_lists_type = JSON_STRUCT(struct hook_lists, hook_lists_fields);

static const struct json_type namespace_name_type = JSON_ENUM("namespace", namespace_names);
static const struct json_field namespace_fields[] = {
	JSON_FIELD(struct namespace_entry, type, "type", namespace_name_type, JSON_REQUIRED),
	JSON_FIELD(struct namespace_entry, path, "path", json_string),
	{0},
};
static const struct json_type namespace_type =
	JSON_STRUCT(struct namespace_entry, namespace_fields);
static const struct json_type namespaces_type = JSON_LIST(namespace_type);

static const struct json_type device_kind_type = JSON_ENUM("device type", device_type_names);
static const struct json_type major_type = JSON_INTEGER(uint32_t, 0, (1 << 12) - 1);
static const struct json_type minor_type = JSON_INTEGER(uint32_t, 0, (1 << 20) - 1);
static const struct json_field device_fields[] = {
	JSON_FIELD(struct device, path, "path", json_string, JSON_REQUIRED),
	JSON_FIELD(struct device, type, "type", device_kind_type, JSON_REQUIRED),
	JSON_FIELD(struct device, major, "major", major_type, JSON_ALWAYS),
	JSON_FIELD(struct device, minor, "minor", minor_type, JSON_ALWAYS),
	JSON_FIELD(struct device, file_mode, "fileMode", json_optional_u32),
	JSON_FIELD(struct device, uid, "uid", id_type),
	JSON_FIELD(struct device, gid, "gid", id_type),
	{0},
};
static const struct json_type device_type = JSON_STRUCT(struct device, device_fields);
static const struct json_type devices_type = JSON_LIST(device_type);

static const struct json_field net_device_fields[] = {
	JSON_FIELD(struct net_device_settings, name, "name", json_string),
	{0},
};
static const struct json_type net_device_type =
	JSON_STRUCT(struct net_device_settings, net_device_fields);
static const struct json_type net_devices_type = JSON_MAP(net_device_type);

static const struct json_type nanosecs_type = JSON_INTEGER(uint32_t, 0, 999999999);
static const struct json_field offset_fields[] = {
	JSON_FIELD(struct time_offset, secs, "secs", json_i64),
	JSON_FIELD(struct time_offset, nanosecs, "nanosecs", nanosecs_type),
	{0},
};
static const struct json_type offset_type = JSON_STRUCT(struct time_offset, offset_fields);
static const struct json_type offsets_type = JSON_MAP(offset_type);

static const struct json_field rdt_fields[] = {
	JSON_FIELD(struct intel_rdt, clos_id, "closID", json_string),
	JSON_FIELD(struct intel_rdt, schemata, "schemata", json_strings),
	JSON_FIELD(struct intel_rdt, l3_cache_schema, "l3CacheSchema", json_string),
	JSON_FIELD(struct intel_rdt, mem_bw_schema, "memBwSchema", json_string),
	JSON_FIELD(struct intel_rdt, enable_monitoring, "enableMonitoring", json_bool),
	{0},
};
const struct json_type intel_rdt_type = JSON_STRUCT(struct intel_rdt, rdt_fields);
static const struct json_type rdt_pointer = JSON_POINTER(intel_rdt_type);

static const struct json_type numa_flag_type =
	JSON_ENUM("memory policy flag", memory_policy_flag_names);
static const struct json_type numa_flags_type = JSON_LIST(numa_flag_type);
static const struct json_field numa_fields[] = {
	JSON_FIELD(struct memory_policy, mode, "mode", json_string),
	JSON_FIELD(struct memory_policy, nodes, "nodes", json_string),
	JSON_FIELD(struct memory_policy, flags, "flags", numa_flags_type),
	{0},
};
static const struct json_type numa_type = JSON_STRUCT(struct memory_policy, numa_fields);
static const struct json_type numa_pointer = JSON_POINTER(numa_type);

static const struct json_type domain_type = JSON_ENUM("personality domain", domain_names);
static const struct json_field personality_fields[] = {
	JSON_FIELD(struct personality, domain, "domain", domain_type, JSON_REQUIRED),
	JSON_FIELD(struct personality, flags, "flags", json_strings),
	{0},
};
static const struct json_type personality_type =
	JSON_STRUCT(struct personality, personality_fields);
static const struct json_type personality_pointer = JSON_POINTER(personality_type);

static const struct json_type seccomp_pointer = JSON_POINTER(filter_profile_type);
static const struct json_type propagation_type = JSON_ENUM("propagation", propagation_names);

static const struct json_field platform_fields[] = {
	JSON_FIELD(struct platform, uid_mappings, "uidMappings", id_mappings_type),
	JSON_FIELD(struct platform, gid_mappings, "gidMappings", id_mappings_type),
	JSON_FIELD(struct platform, sysctl, "sysctl", json_pairs),
	JSON_FIELD(struct platform, resources, "resources", resources_type),
	JSON_FIELD(struct platform, cgroups_path, "cgroupsPath", json_string),
	JSON_FIELD(struct platform, namespaces, "namespaces", namespaces_type),
	JSON_FIELD(struct platform, devices, "devices", devices_type),
	JSON_FIELD(struct platform, net_devices, "netDevices", net_devices_type),
	JSON_FIELD(struct platform, seccomp, "seccomp", seccomp_pointer),
	JSON_FIELD(struct platform, rootfs_propagation, "rootfsPropagation", propagation_type),
	JSON_FIELD(struct platform, masked_paths, "maskedPaths", json_strings),
	JSON_FIELD(struct platform, readonly_paths, "readonlyPaths", json_strings),
	JSON_FIELD(struct platform, mount_label, "mountLabel", json_string),
	JSON_FIELD(struct platform, intel_rdt, "intelRdt", rdt_pointer),
	JSON_FIELD(struct platform, memory_policy, "memoryPolicy", numa_pointer),
	JSON_FIELD(struct platform, personality, "personality", personality_pointer),
	JSON_FIELD(struct platform, time_offsets, "timeOffsets", offsets_type),
	{0},
};
static const struct json_type platform_type = JSON_STRUCT(struct platform, platform_fields);

static const struct json_field root_fields[] = {
	JSON_FIELD(struct root, path, "path", json_string, JSON_REQUIRED),
	JSON_FIELD(struct root, readonly, "readonly", json_bool),
	{0},
};
static const struct json_type root_type = JSON_STRUCT(struct root, root_fields);
static const struct json_type process_pointer = JSON_POINTER(process_type);

static const struct json_field spec_fields[] = {
	JSON_FIELD(struct spec, version, "ociVersion", json_string),
	JSON_FIELD(struct spec, process, "process", process_pointer),
	JSON_FIELD(struct spec, root, "root", root_type, JSON_REQUIRED),
	JSON_FIELD(struct spec, hostname, "hostname", json_string),
	JSON_FIELD(struct spec, domainname, "domainname", json_string),
	JSON_FIELD(struct spec, mounts, "mounts", mounts_type),
	JSON_FIELD(struct spec, hooks, "hooks", hook_lists_type),
	JSON_FIELD(struct spec, annotations, "annotations", json_pairs),
	JSON_FIELD(struct spec, platform, "linux", platform_type),
	{0},
};
const struct json_type spec_type = JSON_STRUCT(struct spec, spec_fields);

const char *hook_kind_name(enum hook_kind kind)
{
	return hook_lists_fields[kind].key;
}

struct namespace_entry *spec_namespace(const struct spec *spec, int type)
{
	FOR_EACH(entry, &spec->platform.namespaces)
		if (entry->type == type)
			return entry;
	return NULL;
}

const char *spec_mount_name(struct arena *arena, const struct spec *spec, const struct mount *mount)
{
	const struct mount *first = spec->mounts.items;

	while (first <= mount && text_equal(first->type, MOUNT_TYPE_SUBMOUNT))
		first++;
	return first > mount ? "root.path" : arena_printf(arena, "mounts[%td]", mount - first);
}

bool spec_mounts_cover(const struct spec *spec, const char *path)
{
	FOR_EACH(mount, &spec->mounts)
		if (path_below(path, mount->destination))
			return true;
	return false;
}

bool id_mappings_to_host(const struct id_mappings *mappings, uint32_t id, uint32_t *host_id)
{
	FOR_EACH(mapping, mappings) {
		if (id >= mapping->container_id && id - mapping->container_id < mapping->size) {
			*host_id = mapping->host_id + (id - mapping->container_id);
			return true;
		}
	}
	return false;
}
