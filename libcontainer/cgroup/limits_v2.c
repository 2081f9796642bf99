#include <inttypes.h>
#include <math.h>

#include "base/log.h"
#include "cgroup/limits_versions.h"

/* Two functions of libm, whose loading would cost every call of the runtime more than they do. */
static double binary_logarithm(double x)
{
	double result = 0;
	double bit = 1;

	while (x >= 2) {
		x /= 2;
		result++;
	}
	for (int i = 0; i < 52; i++) {
		x *= x;
		bit /= 2;
		if (x >= 2) {
			x /= 2;
			result += bit;
		}
	}
	return result;
}

static double power_of_ten(double exponent)
{
	double term = 1;
	double sum = 1;

	for (int i = 1; i < 64; i++) {
		term *= exponent * M_LN10 / i;
		sum += term;
	}
	return sum;
}

/* The parabola in log-log space through both minimums, both defaults and both maximums. */
uint64_t cpu_weight_from_shares(uint64_t shares)
{
	const double rounding_error = 1e-9;
	double level;

	if (shares <= 2)
		return 1;
	if (shares >= 262144)
		return 10000;
	level = binary_logarithm((double)shares);
	return (uint64_t)(power_of_ten((level - 1) * (level + 126) / 612) - rounding_error) + 1;
}

/* The config counts memory and swap together, and v2 counts swap alone. */
static int plan_swap(const struct memory_resources *memory, struct settings_list *list,
		     struct error *err)
{
	int64_t limit = OR_ZERO(memory->limit);
	int64_t total = OR_ZERO(memory->swap);

	if (total < 0 || (!total && limit < 0)) {
		setting_add_limit(list, "memory.swap.max", -1, "max");
	} else if (total) {
		if (!limit)
			return fail(err, "unable to set swap limit without memory limit");
		if (total < limit)
			return fail(err, "memory+swap limit should be >= memory limit");
		setting_add_limit(list, "memory.swap.max", limit < 0 ? total : total - limit, "max")
			->flags = total == limit || memory->swap_is_default ? SETTING_NO_SWAP : 0;
	}
	return 0;
}

static int plan_memory(const struct memory_resources *memory, struct settings_list *list,
		       struct error *err)
{
	if (memory->swappiness.set || OR_ZERO(memory->disable_oom_killer))
		log_debug("cgroup v2 has no swappiness, and cannot disable the OOM killer");
	if (plan_swap(memory, list, err) < 0)
		return -1;
	if (OR_ZERO(memory->limit))
		setting_add_limit(list, "memory.max", memory->limit.value, "max");
	if (OR_ZERO(memory->reservation))
		setting_add_limit(list, "memory.low", memory->reservation.value, "max")->flags = 0;
	return 0;
}

static void plan_cpu(const struct cpu_resources *cpu, struct settings_list *list)
{
	uint64_t period = OR_ZERO(cpu->period) ?: DEFAULT_CPU_PERIOD;
	int64_t quota = OR_ZERO(cpu->quota);

	if (OR_ZERO(cpu->shares))
		setting_add_u64(list, "cpu.weight", cpu_weight_from_shares(cpu->shares.value))
			->flags = cpu->shares.value == 1024 ? SETTING_DEFAULT : 0;
	if (quota > 0)
		setting_add(list, "cpu.max", 0,
			    arena_printf(list->arena, "%" PRId64 " %" PRIu64, quota, period));
	else if (quota || OR_ZERO(cpu->period))
		setting_add(list, "cpu.max", period == DEFAULT_CPU_PERIOD ? SETTING_DEFAULT : 0,
			    arena_printf(list->arena, "max %" PRIu64, period));
	if (cpu->burst.set)
		setting_add_u64(list, "cpu.max.burst", cpu->burst.value)->flags =
			cpu->burst.value ? 0 : SETTING_DEFAULT;
}

/* BFQ takes v1's 10 to 1000; io.weight runs from 1 to 10000. */
static void add_io_weight(struct settings_list *list, const char *device, uint32_t weight)
{
	struct setting *setting = setting_add(list, "io.bfq.weight", 0,
					      arena_printf(list->arena, "%s%u", device, weight));

	setting->other_file = "io.weight";
	setting->other_value = arena_printf(list->arena, "%s%u", device,
					    weight < 10 ? 1 : 1 + (weight - 10) * 9999 / 990);
}

static void plan_io(const struct block_io_resources *io, struct settings_list *list)
{
	struct arena *arena = list->arena;
	const struct {
		const char *key;
		const struct block_devices *devices;
	} throttles[] = {
		{"rbps", &io->read_bps},
		{"wbps", &io->write_bps},
		{"riops", &io->read_iops},
		{"wiops", &io->write_iops},
	};

	if (OR_ZERO(io->weight))
		add_io_weight(list, "", io->weight.value);
	FOR_EACH(device, &io->weight_devices)
		if (OR_ZERO(device->weight))
			add_io_weight(list,
				      arena_printf(arena, "%u:%u ", device->major, device->minor),
				      OR_ZERO(device->weight));
	for (size_t i = 0; i < ARRAY_SIZE(throttles); i++)
		FOR_EACH(device, throttles[i].devices) {
			const char *rate = arena_printf(arena, "%" PRIu64, device->rate);

			setting_add(list, "io.max", 0,
				    arena_printf(arena, "%u:%u %s=%s", device->major, device->minor,
						 throttles[i].key, device->rate ? rate : "max"));
		}
}

/* The first limit that only v1 has, or NULL. */
static const char *v1_only_limit(const struct resources *resources)
{
	if (OR_ZERO(resources->cpu.realtime_runtime) || OR_ZERO(resources->cpu.realtime_period))
		return "a real-time budget";
	if (OR_ZERO(resources->network.class_id) || resources->network.priorities.count)
		return "a network class or priority";
	return OR_ZERO(resources->block_io.leaf_weight) ? "a leaf weight" : NULL;
}

int limits_plan_v2(const struct resources *resources, struct settings_list *list, struct error *err)
{
	const char *unsupported = v1_only_limit(resources);

	if (unsupported)
		return fail(err, "invalid configuration: %s needs cgroup v1", unsupported);
	if (plan_memory(&resources->memory, list, err) < 0)
		return -1;
	plan_cpu(&resources->cpu, list);
	plan_io(&resources->block_io, list);
	settings_add_hugepages(list, resources, "max");
	return 0;
}
