/* "unified": files of cgroup v2 that a config writes by name. Only known ones pass. */
#include <fnmatch.h>

#include "base/number.h"
#include "policy/steps.h"

enum file_kind {
	UNKNOWN,
	LIMIT,	     /* it can only hold the container back, or sets its weight */
	RESERVATION, /* the kubelet may send one unasked */
	PRIORITY,
};

static const struct named_value known_files[] = {
	{"cgroup.max.*", LIMIT},
	{"cpu.idle", LIMIT},
	{"cpu.max.burst", LIMIT},
	{"cpu.uclamp.min", PRIORITY},
	{"cpu.weight*", LIMIT},
	{"cpuset.cpus", LIMIT},
	{"cpuset.mems", LIMIT},
	{"io.latency", PRIORITY},
	{"io.prio.class", LIMIT}, /* its value is judged with the other priorities */
	{"io.*weight", LIMIT},
	{"memory.low", RESERVATION},
	{"memory.min", RESERVATION},
	{"memory.oom.group", LIMIT},
	{"memory.zswap.writeback", LIMIT},
	{"*.high", LIMIT},
	{"*.max", LIMIT},
	{0},
};

static enum file_kind kind_of_file(const char *name)
{
	for (const struct named_value *row = known_files; row->name; row++)
		if (fnmatch(row->name, name, 0) == 0)
			return (enum file_kind)row->value;
	return UNKNOWN;
}

static bool parse_cgroup_limit(const char *text, bool (*parse)(const char *, uint64_t *),
			       struct optional_i64 *limit)
{
	uint64_t value = UINT64_MAX;

	if (!text_equal(text, "max") && (!parse(text, &value) || value == 0 || value > INT64_MAX))
		return false;
	*limit = (struct optional_i64){(int64_t)value, true};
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
 * An entry of "unified" overrides the typed field of the same limit. Where that is bounded,
 * the entry moves into the field, to be judged there. Returns whether it is dealt with.
 */
static bool fold_unified(const struct pass *pass, const struct pair *entry,
			 struct resources *resources)
{
	const struct policy *policy = pass->policy;
	bool understood;

	if (policy->pids.max && text_equal(entry->key, "pids.max"))
		understood = parse_cgroup_limit(entry->value, parse_u64, &resources->pids.limit);
	else if ((policy->memory.max.bytes || policy->memory.fallback.bytes) &&
		 text_equal(entry->key, "memory.max"))
		understood = parse_cgroup_limit(entry->value, parse_size, &resources->memory.limit);
	else if (policy->millicpus.max && text_equal(entry->key, "cpu.max"))
		understood = parse_cpu_max(pass->arena, entry->value, &resources->cpu);
	else
		return false;
	if (!understood)
		pass_refuse(pass, NO_POLICY(entry->key, "write a plain number"),
			    "the value \"%.100s\" of the cgroup file %s, which it cannot judge",
			    entry->value, entry->key);
	return true;
}

/* Returns whether the entry stays. */
static bool judge_swap_file(const struct pass *pass, struct pair *entry)
{
	const struct policy *policy = pass->policy;
	uint64_t bytes;

	if (policy->memory.no_swap)
		entry->value = "0";
	return parse_size(entry->value, &bytes) ||
	       !(policy->memory.max.bytes || policy->memory.fallback.bytes);
}

/* Likewise. */
static bool judge_file(const struct pass *pass, struct pair *entry)
{
	const struct policy *policy = pass->policy;
	enum file_kind kind = kind_of_file(entry->key);

	if (text_equal(entry->key, "memory.swap.max"))
		return judge_swap_file(pass, entry);
	if (strings_contain(&policy->kernel.allow_cgroup_files, entry->key))
		return true;
	if (kind == RESERVATION && policy->kernel.no_priority) {
		pass_note(pass, "kernel.no_priority", "%s is not written, so no memory is reserved",
			  entry->key);
		return false;
	}
	if ((kind == UNKNOWN && policy->kernel.restricted) ||
	    (kind == PRIORITY && policy->kernel.no_priority))
		pass_refuse(pass, LIST_IT("kernel.allow_cgroup_files", entry->key),
			    "to write the cgroup file %.100s, which is no limit", entry->key);
	return true;
}

void restrict_cgroup_files(const struct pass *pass, struct resources *resources)
{
	struct pairs kept = {0};

	FOR_EACH(entry, &resources->unified)
		if (!fold_unified(pass, entry, resources) && judge_file(pass, entry))
			*list_add(pass->arena, &kept) = *entry;
	resources->unified = kept;
}
