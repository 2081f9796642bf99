#include "container/usage.h"

#include <linux/audit.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cgroup/usage.h"

static const struct named_value kind_names[] = {
	{"profile", DENIAL_PROFILE},
	{"config", DENIAL_CONFIGS_TOO},
	{"set-id", DENIAL_SET_ID},
	{"listener", DENIAL_LISTENER},
	{"waived", DENIAL_WAIVED},
	{"waived-abi", DENIAL_WAIVED_ABI},
	{0},
};
static const struct json_type kind_type = JSON_ENUM("kind of denial", kind_names);
static const struct json_field call_fields[] = {
	JSON_FIELD(struct denied_call, name, "name", json_string, JSON_REQUIRED),
	JSON_FIELD(struct denied_call, count, "count", json_u64),
	JSON_FIELD(struct denied_call, kind, "kind", kind_type),
	JSON_FIELD(struct denied_call, error, "errno", json_u32),
	JSON_FIELD(struct denied_call, is_32bit, "32bit", json_bool),
	{0},
};
static const struct json_type call_type = JSON_STRUCT(struct denied_call, call_fields);
static const struct json_type calls_type = JSON_LIST(call_type);
static const struct json_field usage_fields[] = {
	JSON_FIELD(struct usage, wall_ms, "wall_ms", json_u64),
	JSON_FIELD(struct usage, cpu_ms, "cpu_ms", json_optional_u64),
	JSON_FIELD(struct usage, peak_memory_bytes, "peak_memory_bytes", json_optional_u64),
	JSON_FIELD(struct usage, peak_pids, "peak_pids", json_optional_u64),
	JSON_FIELD(struct usage, limits_hit, "limits_hit", json_strings),
	JSON_FIELD(struct usage, denied_calls, "denied_calls", json_optional_u64),
	JSON_FIELD(struct usage, denied_syscalls, "denied_syscalls", json_strings),
	JSON_FIELD(struct usage, calls, "calls", calls_type),
	{0},
};
const struct json_type usage_type = JSON_STRUCT(struct usage, usage_fields);

static struct optional_u64 either(struct optional_u64 first, struct optional_u64 second)
{
	return first.set ? first : second;
}

static void name_limits(struct arena *arena, const struct cgroup_usage *counted,
			const struct tally *tally, struct strings *limits_hit)
{
	const struct named_value limits[] = {
		{"memory", either(counted->oom_kills, tally->usage.oom_kills).value > 0},
		{"pids", either(counted->pids_denied, tally->usage.pids_denied).value > 0},
		{"timeout", tally->timed_out > 0},
		{"inodes", (tally->scratch_full & FULL_OF_FILES) != 0},
		{"scratch", tally->scratch_full != 0},
		{"disk", tally->ended_by == ENDED_BY_DISK},
		{"network", tally->ended_by == ENDED_BY_NETWORK},
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (limits[i].value)
			strings_add(arena, limits_hit, limits[i].name);
}

void usage_read(struct arena *arena, const struct cgroup *cgroup, const struct tally *tally,
		struct usage *usage)
{
	struct cgroup_usage counted = {0};
	struct optional_u64 cpu_ns;

	if (!tally)
		tally = arena_new(arena, struct tally);
	cgroup_read_usage(cgroup, &counted);
	cpu_ns = either(counted.cpu_ns, tally->usage.cpu_ns);
	usage->cpu_ms = (struct optional_u64){cpu_ns.value / NS_PER_MS, cpu_ns.set};
	usage->peak_memory_bytes = either(counted.peak_memory, tally->usage.peak_memory);
	usage->peak_pids = either(counted.peak_pids, tally->usage.peak_pids);
	name_limits(arena, &counted, tally, &usage->limits_hit);
	if (tally->started && tally->ended)
		usage->wall_ms = (tally->ended - tally->started) / NS_PER_MS;
	if (tally->counts_denials)
		usage_add_denials(arena, &tally->denials, usage);
}

/* V8 tries pkey_alloc at every start, and does without. */
static bool is_routine(const struct denial *call)
{
	return denial_is_fallback(call) && call->number == SYS_pkey_alloc;
}

void usage_add_denials(struct arena *arena, const struct denials *denials, struct usage *usage)
{
	usage->denied_calls = (struct optional_u64){denials->total, true};
	usage->denied_syscalls = (struct strings){0};
	usage->calls.count = 0;
	for (size_t i = 0; i < MIN(denials->count, DENIALS_MAX); i++) {
		const struct denial *denial = &denials->calls[i];
		const char *name;

		if (is_routine(denial))
			continue;
		name = denial->kind == DENIAL_WAIVED_ABI ? "32-bit calls"
							 : denial_name(arena, denial);
		*list_add(arena, &usage->calls) =
			(struct denied_call){name, denial->count, denial->kind, denial->error,
					     !(denial->architecture & __AUDIT_ARCH_64BIT)};
		if (!denial_is_waived(denial) && !strings_contain(&usage->denied_syscalls, name))
			strings_add(arena, &usage->denied_syscalls, name);
	}
}

struct optional_u32 usage_wait_status(struct optional_u32 seen, const struct tally *tally)
{
	if (seen.set || !tally || tally->wait_status < 0)
		return seen;
	return (struct optional_u32){(uint32_t)tally->wait_status, true};
}

const char *usage_verdict(const struct usage *usage, struct optional_u32 wait_status,
			  const struct tally *tally)
{
	if (tally && tally->timed_out)
		return "timeout";
	if (tally && (tally->ended_by || (!tally->ended && tally->deadline != NO_DEADLINE)))
		return "signaled";
	if (usage_ran_out_of_memory(usage, wait_status.set ? (int)wait_status.value : -1))
		return "memory";
	if (!wait_status.set)
		return NULL;
	return WIFEXITED(wait_status.value) ? "exited" : "signaled";
}

bool usage_ran_out_of_memory(const struct usage *usage, int wait_status)
{
	return wait_status != 0 && strings_contain(&usage->limits_hit, "memory");
}

static bool reaches(uint64_t value, uint64_t threshold)
{
	return threshold && value >= threshold;
}

struct strings usage_alerts(struct arena *arena, const struct usage *usage,
			    const struct audit_policy *thresholds)
{
	struct strings alerts = {0};

	if (usage->wall_ms && usage->wall_ms >= thresholds->sustained_ms &&
	    reaches(usage->cpu_ms.value * MILLICPUS_PER_CPU / usage->wall_ms,
		    thresholds->millicpus))
		strings_add(arena, &alerts, "cpu");
	if (reaches(usage->peak_memory_bytes.value, thresholds->memory_bytes))
		strings_add(arena, &alerts, "memory");
	if (reaches(usage->denied_calls.value, thresholds->denied_calls))
		strings_add(arena, &alerts, "denied_calls");
	return alerts;
}

static void put_number(struct json_writer *out, const char *key, struct optional_u64 number)
{
	if (number.set)
		json_put_u64(out, key, number.value);
	else
		json_put_raw(out, key, "null");
}

void usage_put_members(struct json_writer *out, struct optional_u32 wait_status,
		       const struct usage *usage)
{
	int status = (int)wait_status.value;
	bool exited = wait_status.set && WIFEXITED(status);
	bool signaled = wait_status.set && WIFSIGNALED(status);

	put_number(out, "exit_code", (struct optional_u64){WEXITSTATUS(status), exited});
	put_number(out, "signal", (struct optional_u64){WTERMSIG(status), signaled});
	json_put_u64(out, "wall_ms", usage->wall_ms);
	put_number(out, "cpu_ms", usage->cpu_ms);
	put_number(out, "peak_memory_bytes", usage->peak_memory_bytes);
	put_number(out, "peak_rss_bytes", usage->peak_rss_bytes);
	put_number(out, "peak_pids", usage->peak_pids);
	put_number(out, "output_bytes", usage->output_bytes);
	json_encode(out, "limits_hit", &json_strings, &usage->limits_hit);
	if (usage->denied_calls.set)
		json_encode(out, "denied_syscalls", &json_strings, &usage->denied_syscalls);
	else
		json_put_raw(out, "denied_syscalls", "null");
	json_encode(out, "denied_hosts", &json_strings, &usage->denied_hosts);
}

void usage_put_counts(struct json_writer *out, const struct usage *usage)
{
	if (!usage->denied_calls.set) {
		json_put_raw(out, "denied_counts", "null");
		return;
	}
	json_open_object(out, "denied_counts");
	FOR_EACH(name, &usage->denied_syscalls) {
		uint64_t count = 0;

		FOR_EACH(call, &usage->calls)
			if (call->kind < DENIAL_WAIVED && text_equal(call->name, *name))
				count += call->count;
		json_put_u64(out, *name, count);
	}
	json_close_object(out);
}
