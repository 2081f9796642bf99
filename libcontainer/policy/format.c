/* The keys of a policy file, and how the outcome of hardening is saved. */
#include "policy/annotated_keys.h"
#include "policy/values.h"

/* The type of an object whose keys are members of `c_type`. */
#define CLOSED_OBJECT(c_type, ...)                                                                 \
	JSON_CLOSED_STRUCT(c_type, ((const struct json_field[]){__VA_ARGS__, {0}}))

/* The type of a group of settings, and a key in it that is named as its member is. */
#define GROUP_OF(member) __typeof__(((struct policy *)0)->member)
#define GROUP(member, ...) CLOSED_OBJECT(GROUP_OF(member), __VA_ARGS__)
#define KEY(group, member, json) JSON_FIELD(GROUP_OF(group), member, #member, json)
#define KEY_AS(group, member, key, json) JSON_FIELD(GROUP_OF(group), member, key, json)

static const struct named_value rootfs_names[] = {
	{"as-configured", ROOTFS_AS_CONFIGURED},
	{"read-only", ROOTFS_READ_ONLY},
	{"ephemeral", ROOTFS_EPHEMERAL},
	{0},
};

static const struct named_value apparmor_names[] = {
	{"as-configured", APPARMOR_AS_CONFIGURED},
	{"if-available", APPARMOR_IF_AVAILABLE},
	{"required", APPARMOR_REQUIRED},
	{0},
};

const struct named_value isolation_names[] = {
	{"host", ISOLATION_HOST},
	{"gvisor", ISOLATION_GVISOR},
	{0},
};

const struct json_type format_version_type = JSON_INTEGER(uint32_t, 1, POLICY_FORMAT_VERSION);
static const struct json_type rootfs_type = JSON_ENUM("rootfs mode", rootfs_names);
static const struct json_type apparmor_type = JSON_ENUM("AppArmor mode", apparmor_names);
static const struct json_type isolation_type = JSON_ENUM("kernel", isolation_names);
static const struct json_type namespace_type = JSON_ENUM("namespace", namespace_names);
static const struct json_type namespaces_type = JSON_LIST(namespace_type);
static const struct json_type paths_type = JSON_LIST(absolute_path_type);
static const struct json_type syscall_names_type = JSON_LIST(syscall_name_type);
static const struct json_type traffic_rules_type = JSON_LIST(traffic_rule_type);
static const struct json_type capabilities_type = JSON_LIST(capability_type);
static const struct json_type device_patterns_type = JSON_LIST(device_pattern_type);
static const struct json_type annotated_settings_type = JSON_LIST(annotated_key_type);

/* clang-format off */
static const struct json_type scratch_group = GROUP(scratch,
	KEY_AS(scratch, bytes, "size", size_type),
	KEY(scratch, paths, paths_type),
	KEY(scratch, extra_paths, paths_type),
	KEY(scratch, keep, json_bool));

static const struct json_type pids_group = GROUP(pids,
	KEY_AS(pids, fallback, "default", count_type),
	KEY(pids, max, count_type));

static const struct json_type memory_group = GROUP(memory,
	KEY_AS(memory, fallback, "default", memory_amount_type),
	KEY(memory, max, memory_amount_type),
	KEY(memory, no_swap, json_bool),
	KEY(memory, allow_huge_pages, json_bool));

static const struct json_type cpu_group = GROUP(millicpus,
	KEY_AS(millicpus, fallback, "default", cpus_type),
	KEY(millicpus, max, cpus_type));

static const struct json_type seccomp_group = GROUP(syscalls,
	KEY(syscalls, profile, profile_name_type),
	KEY(syscalls, allow, syscall_names_type),
	KEY(syscalls, count_denials, json_bool),
	KEY(syscalls, allow_32bit, json_bool),
	KEY(syscalls, allow_set_id, json_bool));

static const struct json_type network_group = GROUP(traffic,
	KEY_AS(traffic, filtered, "filter", json_bool),
	KEY(traffic, allow, traffic_rules_type),
	KEY_AS(traffic, hosts, "allow_hosts", host_rules_type));

static const struct json_type capabilities_group = GROUP(capabilities,
	KEY(capabilities, restricted, json_bool),
	KEY(capabilities, allow, capabilities_type));

static const struct json_type devices_group = GROUP(devices,
	KEY(devices, restricted, json_bool),
	KEY(devices, allow, device_patterns_type),
	KEY(devices, allow_drivers, json_strings),
	KEY(devices, allow_network, json_strings));

static const struct json_type namespaces_group = GROUP(namespaces,
	KEY(namespaces, restricted, json_bool),
	KEY(namespaces, allow_host, namespaces_type),
	KEY(namespaces, allow_nested, json_bool));

static const struct json_type mounts_group = GROUP(mounts,
	KEY(mounts, restricted, json_bool),
	KEY(mounts, allow_read_only, paths_type),
	KEY(mounts, allow_writable, paths_type),
	KEY(mounts, allow_types, json_strings),
	KEY(mounts, allow_shared, json_bool),
	KEY(mounts, allow_unmasked, json_bool),
	KEY(mounts, allow_writable_cgroup, json_bool),
	KEY(mounts, search_names, count_type),
	KEY(mounts, capped, json_bool),
	KEY(mounts, keep_free, size_type));

static const struct json_type kernel_group = GROUP(kernel,
	KEY(kernel, isolation, isolation_type),
	KEY(kernel, restricted, json_bool),
	KEY(kernel, allow_realtime, json_bool),
	KEY(kernel, allow_seccomp_listener, json_bool),
	KEY(kernel, allow_crash_handler, json_bool),
	KEY(kernel, allow_cgroup_files, json_strings),
	KEY(kernel, allow_systemd_properties, json_strings),
	KEY(kernel, allow_labels, json_strings),
	KEY(kernel, no_priority, json_bool),
	KEY(kernel, no_core_dumps, json_bool));

static const struct json_type audit_group = GROUP(audit,
	KEY_AS(audit, millicpus, "cpu", cpus_type),
	KEY_AS(audit, sustained_ms, "cpu_sustained", duration_type),
	KEY_AS(audit, memory_bytes, "memory", size_type),
	KEY(audit, denied_calls, count_type));

const struct json_type policy_type = CLOSED_OBJECT(struct policy,
	JSON_FIELD(struct policy, version, "version", format_version_type),
	JSON_FIELD(struct policy, name, "name", json_string),
	JSON_FIELD(struct policy, extends, "extends", json_string),
	JSON_FIELD(struct policy, description, "description", json_string),
	JSON_FIELD(struct policy, rootfs, "rootfs", rootfs_type),
	JSON_FIELD(struct policy, scratch, "scratch", scratch_group),
	JSON_FIELD(struct policy, remap, "remap", json_bool),
	JSON_FIELD(struct policy, keep_ids, "keep_ids", json_bool),
	JSON_FIELD(struct policy, non_root, "non_root", json_bool),
	JSON_FIELD(struct policy, no_new_privs, "no_new_privs", json_bool),
	JSON_FIELD(struct policy, checkpoint, "checkpoint", json_bool),
	JSON_FIELD(struct policy, apparmor, "apparmor", apparmor_type),
	JSON_FIELD(struct policy, pids, "pids", pids_group),
	JSON_FIELD(struct policy, memory, "memory", memory_group),
	JSON_FIELD(struct policy, millicpus, "cpu", cpu_group),
	JSON_FIELD(struct policy, deadline_ms, "deadline", duration_type),
	JSON_FIELD(struct policy, syscalls, "seccomp", seccomp_group),
	JSON_FIELD(struct policy, syscalls.learn, "learn", json_bool),
	JSON_FIELD(struct policy, traffic, "network", network_group),
	JSON_FIELD(struct policy, capabilities, "capabilities", capabilities_group),
	JSON_FIELD(struct policy, devices, "devices", devices_group),
	JSON_FIELD(struct policy, namespaces, "namespaces", namespaces_group),
	JSON_FIELD(struct policy, mounts, "mounts", mounts_group),
	JSON_FIELD(struct policy, kernel, "kernel", kernel_group),
	JSON_FIELD(struct policy, open_annotations, "open_to_annotations", annotated_settings_type),
	JSON_FIELD(struct policy, audit, "audit", audit_group));

const struct json_type hardening_type = CLOSED_OBJECT(struct hardening,
	JSON_FIELD(struct hardening, isolation, "isolation", isolation_type),
	JSON_FIELD(struct hardening, rootfs, "rootfs", rootfs_type, JSON_ALWAYS),
	JSON_FIELD(struct hardening, scratch_bytes, "scratch_bytes", json_u64),
	JSON_FIELD(struct hardening, scratch_paths, "scratch_paths", json_strings),
	JSON_FIELD(struct hardening, keep_scratch, "keep_scratch", json_bool),
	JSON_FIELD(struct hardening, root_exposed, "root_exposed", json_bool),
	JSON_FIELD(struct hardening, binds_exposed, "binds_exposed", json_bool),
	JSON_FIELD(struct hardening, has_twins, "has_twins", json_bool),
	JSON_FIELD(struct hardening, keep_free, "keep_free", json_u64),
	JSON_FIELD(struct hardening, default_swap, "default_swap", json_bool),
	JSON_FIELD(struct hardening, remap, "remap", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct hardening, keep_ids, "keep_ids", json_bool),
	JSON_FIELD(struct hardening, own_mounts, "own_mounts", json_bool),
	JSON_FIELD(struct hardening, forbid_namespaces, "forbid_namespaces", json_bool),
	JSON_FIELD(struct hardening, checkpoint, "checkpoint", json_bool),
	JSON_FIELD(struct hardening, syscalls, "seccomp", seccomp_group),
	JSON_FIELD(struct hardening, syscalls.judge_set_id, "judge_set_id", json_bool),
	JSON_FIELD(struct hardening, syscalls.learn, "learn", json_bool),
	JSON_FIELD(struct hardening, syscalls.pins_core_limit, "pins_core_limit", json_bool),
	JSON_FIELD(struct hardening, syscalls.no_huge_pages, "no_huge_pages", json_bool),
	JSON_FIELD(struct hardening, traffic, "network", network_group),
	JSON_FIELD(struct hardening, needs_empty_network, "needs_empty_network", json_bool),
	JSON_FIELD(struct hardening, deadline_ms, "deadline_ms", json_u64));

static const struct json_field opening_fields[] = {
	JSON_FIELD(struct opening, key, "key", json_string, JSON_REQUIRED),
	JSON_FIELD(struct opening, value, "value", json_string, JSON_REQUIRED),
	JSON_FIELD(struct opening, listed, "listed", json_bool),
	JSON_FIELD(struct opening, why, "why", json_string),
	{0},
};
static const struct json_type opening_type = JSON_STRUCT(struct opening, opening_fields);
const struct json_type advice_type = JSON_LIST(opening_type);

static const struct json_type change_type = CLOSED_OBJECT(struct change,
	JSON_FIELD(struct change, setting, "setting", json_string, JSON_REQUIRED),
	JSON_FIELD(struct change, text, "text", json_string, JSON_REQUIRED),
	JSON_FIELD(struct change, refused, "refused", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct change, what, "what", json_string),
	JSON_FIELD(struct change, way_out, "way_out", json_string),
	JSON_FIELD(struct change, advice, "advice", advice_type));
/* clang-format on */

const struct json_type changes_type = JSON_LIST(change_type);
