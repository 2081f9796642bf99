#include <inttypes.h>

#include "cgroup/limits_versions.h"

#define MIN_SHARES 2
#define MAX_SHARES 262144

static int plan_memory(const struct memory_resources *memory, struct settings_list *list,
		       struct error *err)
{
	int64_t swap = OR_ZERO(memory->swap);
	uint64_t swappiness = memory->swappiness.value;

	if (!swap && OR_ZERO(memory->limit) < 0)
		swap = -1;
	if (OR_ZERO(memory->limit)) {
		setting_add_limit(list, "memory.limit_in_bytes", memory->limit.value, "-1");

		/* v2 counts sockets' buffers as memory. v1 counts them apart, if asked to. */
		setting_add_limit(list, "memory.kmem.tcp.limit_in_bytes", memory->limit.value,
				  "-1");
	}
	if (swap)
		setting_add_limit(list, "memory.memsw.limit_in_bytes", swap, "-1")->flags |=
			memory->swap_is_default ? SETTING_NO_SWAP : 0;
	if (OR_ZERO(memory->reservation))
		setting_add_limit(list, "memory.soft_limit_in_bytes", memory->reservation.value,
				  "-1");
	if (OR_ZERO(memory->disable_oom_killer))
		setting_add(list, "memory.oom_control", 0, "1");

	/* Engines send -1 as an unsigned number for "unset". */
	if (!memory->swappiness.set || swappiness == UINT64_MAX)
		return 0;
	if (swappiness > 100)
		return fail(err,
			    "invalid memory swappiness value: %" PRIu64 " (valid range is 0-100)",
			    swappiness);
	setting_add_u64(list, "memory.swappiness", swappiness);
	return 0;
}

static int plan_cpu(const struct cpu_resources *cpu, struct settings_list *list, struct error *err)
{
	/* The kernel would clamp these without a word. */
	if (OR_ZERO(cpu->shares) > MAX_SHARES)
		return fail(err, "the maximum allowed cpu-shares is %d", MAX_SHARES);
	if (OR_ZERO(cpu->shares) && OR_ZERO(cpu->shares) < MIN_SHARES)
		return fail(err, "the minimum allowed cpu-shares is %d", MIN_SHARES);

	if (OR_ZERO(cpu->shares))
		setting_add_u64(list, "cpu.shares", cpu->shares.value)->flags =
			cpu->shares.value == 1024 ? SETTING_DEFAULT : 0;
	if (OR_ZERO(cpu->period))
		setting_add_u64(list, "cpu.cfs_period_us", cpu->period.value)->flags =
			cpu->period.value == DEFAULT_CPU_PERIOD ? SETTING_DEFAULT : 0;
	if (OR_ZERO(cpu->quota))
		setting_add_limit(list, "cpu.cfs_quota_us", cpu->quota.value, "-1");
	if (cpu->burst.set)
		setting_add_u64(list, "cpu.cfs_burst_us", cpu->burst.value)->flags =
			SETTING_OPTIONAL | (cpu->burst.value ? 0 : SETTING_DEFAULT);
	if (OR_ZERO(cpu->realtime_period))
		setting_add_u64(list, "cpu.rt_period_us", cpu->realtime_period.value);
	if (OR_ZERO(cpu->realtime_runtime))
		setting_add(list, "cpu.rt_runtime_us", 0,
			    arena_printf(list->arena, "%" PRId64, cpu->realtime_runtime.value));
	return 0;
}

static struct setting *add_for_device(struct settings_list *list, const char *file,
				      const struct block_device *device, uint64_t value)
{
	return setting_add(
		list, file, 0,
		arena_printf(list->arena, "%u:%u %" PRIu64, device->major, device->minor, value));
}

static void or_else(struct setting *setting, const char *file)
{
	setting->other_file = file;
	setting->other_value = setting->value;
}

static void plan_block_io(const struct block_io_resources *io, struct settings_list *list)
{
	const struct {
		const char *file;
		const struct block_devices *devices;
	} throttles[] = {
		{"blkio.throttle.read_bps_device", &io->read_bps},
		{"blkio.throttle.write_bps_device", &io->write_bps},
		{"blkio.throttle.read_iops_device", &io->read_iops},
		{"blkio.throttle.write_iops_device", &io->write_iops},
	};

	if (OR_ZERO(io->weight))
		or_else(setting_add_u64(list, "blkio.weight", io->weight.value),
			"blkio.bfq.weight");
	if (OR_ZERO(io->leaf_weight))
		setting_add_u64(list, "blkio.leaf_weight", io->leaf_weight.value);
	FOR_EACH(device, &io->weight_devices) {
		if (OR_ZERO(device->weight))
			or_else(add_for_device(list, "blkio.weight_device", device,
					       device->weight.value),
				"blkio.bfq.weight_device");
		if (OR_ZERO(device->leaf_weight))
			add_for_device(list, "blkio.leaf_weight_device", device,
				       device->leaf_weight.value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(throttles); i++)
		FOR_EACH(device, throttles[i].devices)
			add_for_device(list, throttles[i].file, device, device->rate);
}

int limits_plan_v1(const struct resources *resources, struct settings_list *list, struct error *err)
{
	const struct network_resources *network = &resources->network;

	if (plan_memory(&resources->memory, list, err) < 0 ||
	    plan_cpu(&resources->cpu, list, err) < 0)
		return -1;
	plan_block_io(&resources->block_io, list);
	settings_add_hugepages(list, resources, "limit_in_bytes");
	if (OR_ZERO(network->class_id))
		setting_add_u64(list, "net_cls.classid", network->class_id.value);
	FOR_EACH(interface, &network->priorities)
		setting_add(
			list, "net_prio.ifpriomap", 0,
			arena_printf(list->arena, "%s %u", interface->name, interface->priority));
	return 0;
}
