/*
 * "linux.resources", which is also what `update --resources` reads. Values are as written:
 * engines send 0 for many fields that they mean to leave unset.
 */
#pragma once

#include "json/schema.h"

struct device_rule {
	bool allow;
	int type; /* 'c', 'b', or 'a' or 0 for all */
	struct optional_i64 major, minor;
	const char *access; /* letters of "rwm" */
};

struct device_rules {
	LIST_OF(struct device_rule);
};

struct memory_resources {
	struct optional_i64 limit, reservation, swap, kernel, kernel_tcp;
	struct optional_u64 swappiness;
	struct optional_bool disable_oom_killer, use_hierarchy, check_before_update;
	bool swap_is_default; /* not JSON: a policy set it, so a kernel that lacks it is no error */
};

struct cpu_resources {
	struct optional_u64 shares, burst, period, realtime_period;
	struct optional_i64 quota, realtime_runtime, idle;
	const char *cpus, *mems;
};

struct pids_resources {
	struct optional_i64 limit;
};

/* An entry of weightDevice, or of one of the throttle lists. */
struct block_device {
	uint32_t major, minor;
	struct optional_u32 weight, leaf_weight;
	uint64_t rate;
};

struct block_devices {
	LIST_OF(struct block_device);
};

struct block_io_resources {
	struct optional_u32 weight, leaf_weight;
	struct block_devices weight_devices, read_bps, write_bps, read_iops, write_iops;
};

struct hugepage_limit {
	const char *page_size; /* such as "2MB" */
	uint64_t limit;
};

struct interface_priority {
	const char *name;
	uint32_t priority;
};

struct network_resources {
	struct optional_u32 class_id;
	struct {
		LIST_OF(struct interface_priority);
	} priorities;
};

struct rdma_limits {
	struct optional_u32 hca_handles, hca_objects;
};

struct rdma_device {
	const char *name;
	struct rdma_limits limits;
};

struct resources {
	struct device_rules devices;
	struct memory_resources memory;
	struct cpu_resources cpu;
	struct pids_resources pids;
	struct block_io_resources block_io;
	struct {
		LIST_OF(struct hugepage_limit);
	} hugepage_limits;
	struct network_resources network;
	struct {
		LIST_OF(struct rdma_device);
	} rdma;
	struct pairs unified;
};

extern const struct json_type resources_type;

/* The checks that the types cannot make. Errors begin with the field's name. */
int resources_validate(const struct resources *resources, struct error *err);
