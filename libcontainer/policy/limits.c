/* Ceilings on processes, memory and CPU, at create and at update. */
#include <inttypes.h>

#include "base/number.h"
#include "policy/engines.h"
#include "policy/steps.h"
#include "policy/values.h"

#define DEFAULT_PERIOD_US 100000
#define MAX_PERIOD_US 1000000
#define MIN_QUOTA_US 1000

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

static bool parse_cgroup_limit(const char *text, bool (*parse)(const char *, uint64_t *),
			       struct optional_i64 *limit)
{
	uint64_t value = UINT64_MAX;

	if (!text_equal(text, "max") && (!parse(text, &value) || value == 0 || value > INT64_MAX))
		return false;
	*limit = some(value);
	return true;
}

static bool parse_cpu_max(struct arena *arena, const char *text, struct cpu_resources *cpu)
{
	struct strings words = text_split(arena, text, " ");

	if (words.count < 1 || words.count > 2)
		return false;
	cpu->period.set |= words.count == 2;
	return parse_cgroup_limit(words.items[0], parse_u64, &cpu->quota) &&
	       (words.count == 1 || parse_u64(words.items[1], &cpu->period.value));
}

/*
 * An entry of "unified" overrides the typed field of the same limit. Where that has a ceiling,
 * the entry moves into the field, to be judged there. Returns whether it is dealt with.
 */
static bool fold_unified(const struct pass *pass, const struct pair *entry,
			 struct resources *resources)
{
	const struct policy *policy = pass->policy;
	const char *setting = entry->key;
	bool understood;

	if (policy->pids.max && text_equal(entry->key, "pids.max"))
		understood = parse_cgroup_limit(entry->value, parse_u64, &resources->pids.limit);
	else if (policy->memory.max.bytes && text_equal(entry->key, "memory.max"))
		understood = parse_cgroup_limit(entry->value, parse_size, &resources->memory.limit);
	else if (policy->millicpus.max && text_equal(entry->key, "cpu.max"))
		understood = parse_cpu_max(pass->arena, entry->value, &resources->cpu);
	else
		return false;
	if (!understood)
		pass_refuse(pass, "write a plain number, or lift", setting,
			    "the value \"%.100s\" of the cgroup file %s, which it cannot judge",
			    entry->value, entry->key);
	return true;
}

static void restrict_unified(const struct pass *pass, struct resources *resources)
{
	const struct policy *policy = pass->policy;
	struct pairs kept = {0};

	FOR_EACH(entry, &resources->unified) {
		if (fold_unified(pass, entry, resources))
			continue;
		*list_add(pass->arena, &kept) = *entry;
		if (policy->memory.no_swap && text_equal(entry->key, "memory.swap.max"))
			kept.items[kept.count - 1].value = "0";
		if (policy->kernel.restricted && text_after(entry->key, "cgroup.") &&
		    !text_after(entry->key, "cgroup.max.") &&
		    !strings_contain(&policy->kernel.allow_cgroup_files, entry->key))
			pass_refuse(pass, LIST_IT, "kernel.allow_cgroup_files",
				    "to write the cgroup file %.100s, which is no limit",
				    entry->key);
	}
	resources->unified = kept;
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

static void check_cpu(const struct pass *pass, const struct cpu_resources *cpu)
{
	const struct policy *policy = pass->policy;
	uint64_t max = policy->millicpus.max;

	if (max && is_named(cpu->quota) &&
	    (cpu->quota.value < 0 || (uint64_t)cpu->quota.value > quota_for(max, period_of(cpu))))
		pass_refuse(pass, RAISE, "cpu.max", "a CPU limit above its ceiling of %s",
			    format_cpus(pass->arena, max));
	if (policy->kernel.restricted && !policy->kernel.allow_realtime &&
	    is_named(cpu->realtime_runtime))
		pass_refuse(pass, TURN_ON, "kernel.allow_realtime",
			    "a real-time budget, which can starve the host");
}

static void check_memory(const struct pass *pass, struct memory_resources *memory)
{
	const struct policy *policy = pass->policy;

	if (exceeds(memory->limit, policy->memory.max.bytes))
		pass_refuse(pass, RAISE, "memory.max", "a memory limit above its ceiling of %s",
			    format_size(pass->arena, policy->memory.max.bytes));
	if (!policy->memory.no_swap)
		return;
	/* "swap" counts memory too, so an update of it alone could only add swap. */
	if (!is_named(memory->limit) && !pass->facts) {
		memory->swap.set = false;
	} else if (!is_named(memory->limit) || memory->limit.value < 0) {
		pass_refuse(pass, "set one, or " TURN_OFF, "memory.no_swap",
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

static void default_memory(const struct pass *pass, struct memory_resources *memory)
{
	const struct policy *policy = pass->policy;
	uint64_t fallback = fallback_of(
		(struct ceiling){policy->memory.fallback.bytes, policy->memory.max.bytes});

	if (!fallback || is_named(memory->limit))
		return;
	if (is_named(memory->swap) && !exceeds(memory->swap, fallback))
		fallback = (uint64_t)memory->swap.value;
	memory->limit = some(fallback);
	pass_note(pass, "memory.default", "at most %s of memory, to leave the host some",
		  format_size(pass->arena, fallback));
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

void limit_new_container(const struct pass *pass, struct spec *spec)
{
	struct resources *resources = &spec->platform.resources;

	restrict_unified(pass, resources);
	default_pids(pass, &resources->pids);
	default_memory(pass, &resources->memory);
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

void limit_update(const struct pass *pass, const struct cpu_resources *now,
		  struct resources *update)
{
	uint64_t max = pass->policy->millicpus.max;
	struct cpu_resources *cpu = &update->cpu;

	/* As at create, and before "unified", which no engine sends unasked. */
	if (cpu->quota.set && cpu->quota.value < 0) {
		if (!names_period(cpu))
			cpu->period = now->period;
		default_cpu(pass, cpu);
	}
	restrict_unified(pass, update);
	/* The ceiling is on the ratio, so both halves are judged, and written as judged. */
	if (max && (is_named(cpu->quota) || names_period(cpu))) {
		if (!names_period(cpu))
			cpu->period = (struct optional_u64){period_of(now), true};
		if (!is_named(cpu->quota))
			cpu->quota = kept_quota(now, cpu->period.value, max);
	}
	check_limits(pass, update);
}
