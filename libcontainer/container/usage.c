#include "container/usage.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cgroup/usage.h"

void usage_read(struct arena *arena, const struct cgroup *cgroup, const struct tally *tally,
		struct usage *usage)
{
	struct cgroup_usage counted = {0};

	cgroup_read_usage(cgroup, &counted);
	usage->cpu_ms = (struct optional_u64){counted.cpu_ns.value / NS_PER_MS, counted.cpu_ns.set};
	usage->peak_memory_bytes = counted.peak_memory;
	usage->peak_pids = counted.peak_pids;
	if (counted.oom_kills.value)
		strings_add(arena, &usage->limits_hit, "memory");
	if (counted.pids_denied.value)
		strings_add(arena, &usage->limits_hit, "pids");
	if (tally && tally->timed_out)
		strings_add(arena, &usage->limits_hit, "timeout");
	if (tally && tally->started && tally->ended)
		usage->wall_ms = (tally->ended - tally->started) / NS_PER_MS;
}

/* The C library tries clone3 for every thread, and V8 pkey_alloc at every start. Both do without.
 */
static bool is_routine(const struct denial *call)
{
	return call->fallback && (call->number == SYS_clone3 || call->number == SYS_pkey_alloc);
}

void usage_add_denials(struct arena *arena, const struct denials *denials, struct usage *usage)
{
	struct denials telling = {0};

	for (size_t i = 0; i < denials->count; i++)
		if (!is_routine(&denials->calls[i]))
			telling.calls[telling.count++] = denials->calls[i];
	usage->denied_calls = (struct optional_u64){denials->total, true};
	usage->denied_syscalls = denials_names(arena, &telling, true);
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
	put_number(out, "peak_pids", usage->peak_pids);
	put_number(out, "output_bytes", usage->output_bytes);
	json_encode(out, "limits_hit", &json_strings, &usage->limits_hit);
	if (usage->denied_calls.set)
		json_encode(out, "denied_syscalls", &json_strings, &usage->denied_syscalls);
	else
		json_put_raw(out, "denied_syscalls", "null");
}
