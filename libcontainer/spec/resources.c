#include "spec/resources.h"

#include <ctype.h>

static const struct named_value rule_type_names[] = {{"a", 'a'}, {"c", 'c'}, {"b", 'b'}, {0}};
static const struct json_type rule_kind_type = JSON_ENUM("device type", rule_type_names);
static const struct json_type device_number_type = JSON_INTEGER(int64_t, -1, UINT32_MAX);
static const struct json_type optional_device_number =
	JSON_OPTIONAL(struct optional_i64, device_number_type);
static const struct json_field rule_fields[] = {
	JSON_FIELD(struct device_rule, allow, "allow", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct device_rule, type, "type", rule_kind_type),
	JSON_FIELD(struct device_rule, major, "major", optional_device_number),
	JSON_FIELD(struct device_rule, minor, "minor", optional_device_number),
	JSON_FIELD(struct device_rule, access, "access", json_string),
	{0},
};
static const struct json_type rule_type = JSON_STRUCT(struct device_rule, rule_fields);
static const struct json_type rules_type = JSON_LIST(rule_type);

#define MEMORY(...) JSON_FIELD(struct memory_resources, __VA_ARGS__)
static const struct json_field memory_fields[] = {
	MEMORY(limit, "limit", json_optional_i64),
	MEMORY(reservation, "reservation", json_optional_i64),
	MEMORY(swap, "swap", json_optional_i64),
	MEMORY(kernel, "kernel", json_optional_i64),
	MEMORY(kernel_tcp, "kernelTCP", json_optional_i64),
	MEMORY(swappiness, "swappiness", json_optional_u64),
	MEMORY(disable_oom_killer, "disableOOMKiller", json_optional_bool),
	MEMORY(use_hierarchy, "useHierarchy", json_optional_bool),
	MEMORY(check_before_update, "checkBeforeUpdate", json_optional_bool),
	{0},
};
static const struct json_type memory_type = JSON_STRUCT(struct memory_resources, memory_fields);

static const struct json_field cpu_fields[] = {
	JSON_FIELD(struct cpu_resources, shares, "shares", json_optional_u64),
	JSON_FIELD(struct cpu_resources, quota, "quota", json_optional_i64),
	JSON_FIELD(struct cpu_resources, burst, "burst", json_optional_u64),
	JSON_FIELD(struct cpu_resources, period, "period", json_optional_u64),
	JSON_FIELD(struct cpu_resources, realtime_runtime, "realtimeRuntime", json_optional_i64),
	JSON_FIELD(struct cpu_resources, realtime_period, "realtimePeriod", json_optional_u64),
	JSON_FIELD(struct cpu_resources, cpus, "cpus", json_string),
	JSON_FIELD(struct cpu_resources, mems, "mems", json_string),
	JSON_FIELD(struct cpu_resources, idle, "idle", json_optional_i64),
	{0},
};
static const struct json_type cpu_type = JSON_STRUCT(struct cpu_resources, cpu_fields);

static const struct json_field pids_fields[] = {
	JSON_FIELD(struct pids_resources, limit, "limit", json_optional_i64),
	{0},
};
static const struct json_type pids_type = JSON_STRUCT(struct pids_resources, pids_fields);

static const struct json_type weight_type = JSON_INTEGER(uint32_t, 0, UINT16_MAX);
static const struct json_type optional_weight = JSON_OPTIONAL(struct optional_u32, weight_type);
static const struct json_field block_device_fields[] = {
	JSON_FIELD(struct block_device, major, "major", json_u32, JSON_ALWAYS),
	JSON_FIELD(struct block_device, minor, "minor", json_u32, JSON_ALWAYS),
	JSON_FIELD(struct block_device, weight, "weight", optional_weight),
	JSON_FIELD(struct block_device, leaf_weight, "leafWeight", optional_weight),
	JSON_FIELD(struct block_device, rate, "rate", json_u64),
	{0},
};
static const struct json_type block_device_type =
	JSON_STRUCT(struct block_device, block_device_fields);
static const struct json_type block_devices_type = JSON_LIST(block_device_type);

#define BLOCK_IO(...) JSON_FIELD(struct block_io_resources, __VA_ARGS__)
static const struct json_field block_io_fields[] = {
	BLOCK_IO(weight, "weight", optional_weight),
	BLOCK_IO(leaf_weight, "leafWeight", optional_weight),
	BLOCK_IO(weight_devices, "weightDevice", block_devices_type),
	BLOCK_IO(read_bps, "throttleReadBpsDevice", block_devices_type),
	BLOCK_IO(write_bps, "throttleWriteBpsDevice", block_devices_type),
	BLOCK_IO(read_iops, "throttleReadIOPSDevice", block_devices_type),
	BLOCK_IO(write_iops, "throttleWriteIOPSDevice", block_devices_type),
	{0},
};
static const struct json_type block_io_type =
	JSON_STRUCT(struct block_io_resources, block_io_fields);

static const struct json_field hugepage_fields[] = {
	JSON_FIELD(struct hugepage_limit, page_size, "pageSize", json_string, JSON_REQUIRED),
	JSON_FIELD(struct hugepage_limit, limit, "limit", json_u64, JSON_ALWAYS),
	{0},
};
static const struct json_type hugepage_type = JSON_STRUCT(struct hugepage_limit, hugepage_fields);
static const struct json_type hugepages_type = JSON_LIST(hugepage_type);

static const struct json_field priority_fields[] = {
	JSON_FIELD(struct interface_priority, name, "name", json_string, JSON_REQUIRED),
	JSON_FIELD(struct interface_priority, priority, "priority", json_u32, JSON_ALWAYS),
	{0},
};
static const struct json_type priority_type =
	JSON_STRUCT(struct interface_priority, priority_fields);
static const struct json_type priorities_type = JSON_LIST(priority_type);
static const struct json_field network_fields[] = {
	JSON_FIELD(struct network_resources, class_id, "classID", json_optional_u32),
	JSON_FIELD(struct network_resources, priorities, "priorities", priorities_type),
	{0},
};
static const struct json_type network_type = JSON_STRUCT(struct network_resources, network_fields);

static const struct json_field rdma_fields[] = {
	JSON_FIELD(struct rdma_limits, hca_handles, "hcaHandles", json_optional_u32),
	JSON_FIELD(struct rdma_limits, hca_objects, "hcaObjects", json_optional_u32),
	{0},
};
static const struct json_type rdma_type = JSON_STRUCT(struct rdma_limits, rdma_fields);
static const struct json_type rdma_map_type = JSON_MAP(rdma_type);

static const struct json_field resources_fields[] = {
	JSON_FIELD(struct resources, devices, "devices", rules_type),
	JSON_FIELD(struct resources, memory, "memory", memory_type),
	JSON_FIELD(struct resources, cpu, "cpu", cpu_type),
	JSON_FIELD(struct resources, pids, "pids", pids_type),
	JSON_FIELD(struct resources, block_io, "blockIO", block_io_type),
	JSON_FIELD(struct resources, hugepage_limits, "hugepageLimits", hugepages_type),
	JSON_FIELD(struct resources, network, "network", network_type),
	JSON_FIELD(struct resources, rdma, "rdma", rdma_map_type),
	JSON_FIELD(struct resources, unified, "unified", json_pairs),
	{0},
};
const struct json_type resources_type = JSON_STRUCT(struct resources, resources_fields);

/* The size becomes part of a file's name. */
static bool is_page_size(const char *text)
{
	const char *unit = text + strspn(text, "0123456789");

	return unit != text && *unit && strchr("KMGTP", *unit) && strcmp(unit + 1, "B") == 0;
}

int resources_validate(const struct resources *resources, struct error *err)
{
	FOR_EACH(rule, &resources->devices)
		if (rule->access && rule->access[strspn(rule->access, "rwm")])
			return fail(err, "devices[%td].access: expected letters of \"rwm\"",
				    rule - resources->devices.items);
	FOR_EACH(limit, &resources->hugepage_limits)
		if (!is_page_size(limit->page_size))
			return fail(err,
				    "hugepageLimits[%td].pageSize: expected a size like \"2MB\"",
				    limit - resources->hugepage_limits.items);
	FOR_EACH(entry, &resources->unified)
		if (strchr(entry->key, '/') || !isalpha((unsigned char)entry->key[0]) ||
		    !strchr(entry->key, '.'))
			return fail(err, "unified: \"%s\" must be of the form CONTROLLER.PARAMETER",
				    entry->key);
	return 0;
}
