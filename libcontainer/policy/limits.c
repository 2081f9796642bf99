/* Ceilings on processes, memory and CPU, at create and at update. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/number.h"
#include "policy/engines.h"
#include "policy/steps.h"
#include "policy/values.h"

#define DEFAULT_PERIOD_US 100000
#define MAX_PERIOD_US 1000000
#define MIN_QUOTA_US 1000
#define MAX_ADVISED_CPUS 65536

static struct optional_i64 some(uint64_t value)
{
	return (struct optional_i64){(int64_t)value, true};
}

/* Engines send 0 for a limit on memory or CPU that they leave alone. */
static bool is_named(struct optional_i64 limit)
{
	return limit.set && limit.value != 0;
}

/* A negative limit is no limit. */
static bool exceeds(struct optional_i64 limit, uint64_t max)
{
	return max && limit.set && (limit.value < 0 || (uint64_t)limit.value > max);
}

static uint64_t fallback_of(struct ceiling ceiling)
{
	if (!ceiling.fallback || (ceiling.max && ceiling.max < ceiling.fallback))
		return ceiling.max;
	return ceiling.fallback;
}

static bool names_period(const struct cpu_resources *cpu)
{
	return cpu->period.set && cpu->period.value;
}

static uint64_t period_of(const struct cpu_resources *cpu)
{
	return names_period(cpu) ? cpu->period.value : DEFAULT_PERIOD_US;
}

static uint64_t quota_for(uint64_t millicpus, uint64_t period)
{
	return (period < MAX_PERIOD_US ? period : MAX_PERIOD_US) * millicpus / MILLICPUS_PER_CPU;
}

/* The least ceiling that lets the quota pass. */
static const char *cpus_for(struct arena *arena, const struct cpu_resources *cpu)
{
	uint64_t period = quota_for(MILLICPUS_PER_CPU, period_of(cpu)) ?: 1;

	if (cpu->quota.value < 0 || cpu->quota.value / (int64_t)period >= MAX_ADVISED_CPUS)
		return "none";
	return format_cpus(arena,
			   ((uint64_t)cpu->quota.value * MILLICPUS_PER_CPU + period - 1) / period);
}

static struct way_out room_for(const struct pass *pass, int64_t memory_limit)
{
	struct way_out lift = SET_TO("memory.max", "none");

	if (memory_limit >= 0)
		return RAISE("memory.max", arena_printf(pass->arena, "%" PRIu64 "MiB",
							((uint64_t)memory_limit + MIB - 1) / MIB));
	if (pass->policy->memory.no_swap)
		advice_set(pass->arena, &lift.more, "memory.no_swap", "false",
			   "a ban on swap needs a limit");
	return lift;
}

static void check_cpu(const struct pass *pass, const struct cpu_resources *cpu)
{
	const struct policy *policy = pass->policy;
	uint64_t max = policy->millicpus.max;

	if (max && is_named(cpu->quota) &&
	    (cpu->quota.value < 0 || (uint64_t)cpu->quota.value > quota_for(max, period_of(cpu))))
		pass_refuse(pass, RAISE("cpu.max", cpus_for(pass->arena, cpu)),
			    "a CPU limit above its ceiling of %s", format_cpus(pass->arena, max));
}

static void check_memory(const struct pass *pass, struct memory_resources *memory)
{
	const struct policy *policy = pass->policy;

	if (exceeds(memory->limit, policy->memory.max.bytes))
		pass_refuse(pass, room_for(pass, memory->limit.value),
			    "a memory limit above its ceiling of %s",
			    format_size(pass->arena, policy->memory.max.bytes));
	if (!policy->memory.no_swap)
		return;
	/* "swap" counts memory too, so an update of it alone could only add swap. */
	if (!is_named(memory->limit) && !pass->facts) {
		memory->swap.set = false;
	} else if (!is_named(memory->limit) || memory->limit.value < 0) {
		pass_refuse(pass, TURN_OFF("memory.no_swap", "set one"),
			    "to run without a memory limit, which its ban on swap needs");
	} else if (!memory->swap.set || memory->swap.value != memory->limit.value) {
		memory->swap = memory->limit;
		pass_note(pass, "memory.no_swap", "there is no swap to stretch the memory limit");
	}
}

static void check_limits(const struct pass *pass, struct resources *resources)
{
	uint64_t max_pids = pass->policy->pids.max;

	if (exceeds(resources->pids.limit, max_pids)) {
		resources->pids.limit = some(max_pids);
		pass_note(pass, "pids.max", "the limit on processes is lowered to %" PRIu64,
			  max_pids);
	}
	check_memory(pass, &resources->memory);
	check_cpu(pass, &resources->cpu);
}

static void default_pids(const struct pass *pass, struct pids_resources *pids)
{
	uint64_t fallback = fallback_of(pass->policy->pids);

	if (!fallback || pids->limit.set)
		return;
	pids->limit = some(fallback);
	pass_note(pass, "pids.default", "at most %" PRIu64 " processes, to stop a fork loop",
		  fallback);
}

static uint64_t memory_fallback(const struct policy *policy)
{
	return fallback_of(
		(struct ceiling){policy->memory.fallback.bytes, policy->memory.max.bytes});
}

/* A limit of -1 is above any ceiling, and refused as such. Without a ceiling it counts as none. */
static void default_memory(const struct pass *pass, struct memory_resources *memory)
{
	uint64_t fallback = memory_fallback(pass->policy);

	if (!fallback || memory->limit.value > 0 ||
	    (memory->limit.value < 0 && pass->policy->memory.max.bytes))
		return;
	if (is_named(memory->swap) && !exceeds(memory->swap, fallback))
		fallback = (uint64_t)memory->swap.value;
	memory->limit = some(fallback);
	pass_note(pass, "memory.default", "at most %s of memory, to leave the host some",
		  format_size(pass->arena, fallback));
}

/* As much swap as memory, as Docker gives. */
static void default_swap(const struct pass *pass, struct memory_resources *memory)
{
	int64_t limit = memory->limit.value;

	if (!memory_fallback(pass->policy) || pass->policy->memory.no_swap ||
	    memory->swap.value > 0 || limit <= 0 || limit > INT64_MAX / 2)
		return;
	memory->swap = some(2 * (uint64_t)limit);
	memory->swap_is_default = true;
	pass_note(pass, "memory.default", "at most %s of swap, as much as memory",
		  format_size(pass->arena, (uint64_t)limit));
}

static void default_cpu(const struct pass *pass, struct cpu_resources *cpu)
{
	uint64_t fallback = fallback_of(pass->policy->millicpus);
	uint64_t period = period_of(cpu);

	/* The kubelet sends -1 unasked. */
	if (!fallback || (cpu->quota.set && cpu->quota.value > 0))
		return;
	if (quota_for(fallback, period) < MIN_QUOTA_US)
		period = DEFAULT_PERIOD_US;
	cpu->period = (struct optional_u64){period, true};
	cpu->quota = some(quota_for(fallback, period));
	pass_note(pass, "cpu.default", "at most %s CPUs, to bound a busy loop",
		  format_cpus(pass->arena, fallback));
}

void limit_new_container(const struct pass *pass, struct spec *spec, struct hardening *hardening)
{
	struct resources *resources = &spec->platform.resources;

	default_pids(pass, &resources->pids);
	default_memory(pass, &resources->memory);
	default_swap(pass, &resources->memory);
	hardening->default_swap = resources->memory.swap_is_default;
	/* It only sleeps, and cgroup v1 rejects a quota above that of the pod. */
	if (!is_pause_container(spec))
		default_cpu(pass, &resources->cpu);
	check_limits(pass, resources);
}

/* systemd rounds a quota up, even past the ceiling. That refuses no period but a shorter one. */
static struct optional_i64 kept_quota(const struct cpu_resources *now, uint64_t period,
				      uint64_t max_millicpus)
{
	uint64_t most = quota_for(max_millicpus, period);

	if (!is_named(now->quota) || now->quota.value < 0)
		return some(UINT64_MAX);
	return period >= period_of(now) && exceeds(now->quota, most) ? some(most) : now->quota;
}

/* An update cannot take away a bound that `create` would have set. */
static void update_memory(const struct pass *pass, struct memory_resources *memory)
{
	bool lifts_limit = memory->limit.value < 0;

	if (lifts_limit)
		default_memory(pass, memory);
	if (lifts_limit || memory->swap.value < 0 || pass->hardening->default_swap)
		default_swap(pass, memory);
	if (memory->swap.value < 0 && memory_fallback(pass->policy)) {
		memory->swap = (struct optional_i64){0};
		if (!pass->policy->memory.no_swap)
			pass_refuse(pass,
				    NO_POLICY("memory.default",
					      "give a size, since memory.default bounds swap"),
				    "swap without a limit");
	}
}

void default_lifted_quota(const struct pass *pass, const struct cpu_resources *now,
			  struct cpu_resources *cpu)
{
	if (cpu->quota.value >= 0)
		return;
	if (!names_period(cpu))
		cpu->period = now->period;
	default_cpu(pass, cpu);
}

void limit_update(const struct pass *pass, const struct cpu_resources *now,
		  struct resources *update)
{
	uint64_t max = pass->policy->millicpus.max;
	struct cpu_resources *cpu = &update->cpu;

	update_memory(pass, &update->memory);
	/* The ceiling is on the ratio, so both halves are judged, and written as judged. */
	if (max && (is_named(cpu->quota) || names_period(cpu))) {
		if (!names_period(cpu))
			cpu->period = (struct optional_u64){period_of(now), true};
		if (!is_named(cpu->quota))
			cpu->quota = kept_quota(now, cpu->period.value, max);
	}
	check_limits(pass, update);
}
