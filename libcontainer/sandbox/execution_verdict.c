/* How an execution ended, and what it used. */
#include <sys/param.h>
#include <sys/wait.h>

#include "base/log.h"
#include "proxy/ledger.h"
#include "sandbox/execution_state.h"

static void note_limit(struct execution *execution, bool was_hit, const char *name)
{
	struct strings *names = &execution->result.usage.limits_hit;

	if (was_hit && !strings_contain(names, name))
		strings_add(execution->arena, names, name);
}

static struct strings denied_hosts(const struct execution *execution)
{
	struct proxy_report report = {0};
	struct error err;

	if (execution->ledger_dir >= 0 && ledger_read(execution->arena, execution->ledger_dir,
						      execution->asked_since, &report, &err) < 0)
		log_warning("the hosts that were refused are not known: %s", err.text);
	return report.denied_hosts;
}

/* A process's own peak counts the files that it maps, which may be charged to someone else. */
static uint64_t peak_rss(const struct execution *execution)
{
	struct optional_u64 charged = execution->result.usage.peak_memory_bytes;
	uint64_t peak = MAX(execution->peak_rss_bytes, execution->program->peak_rss_bytes);

	return charged.set ? MIN(peak, charged.value) : peak;
}

static void read_usage(struct execution *execution)
{
	const struct streams *streams = &execution->streams;
	struct usage *usage = &execution->result.usage;
	enum verdict stop = execution->killed ? execution->result.verdict : VERDICT_EXITED;

	usage_read(execution->arena, execution->cgroup, execution->tally, usage);
	usage->output_bytes = (struct optional_u64){streams->output_bytes, !streams->is_direct};
	usage->peak_rss_bytes = (struct optional_u64){peak_rss(execution), true};
	usage->denied_hosts = denied_hosts(execution);
	if (execution->tally)
		usage_add_denials(execution->arena, &execution->tally->denials, usage);
	/* Without a filter there may be no keeper to count, and nothing can have been denied. */
	usage->denied_calls.set |= !execution->container->blueprint->hardening.syscalls.profile;
	if (execution->count)
		execution_take_count(execution);
	note_limit(execution, execution->ran_into_pids, "pids");
	note_limit(execution, stop == VERDICT_TIMEOUT, "timeout");
	note_limit(execution, execution->scratch_had_too_many_files, "inodes");
	note_limit(execution, execution->scratch_was_full, "scratch");
	note_limit(execution, streams->overflowed, "output");
	note_limit(execution, stop == VERDICT_CPU, "cpu");
}

void execution_judge(struct execution *execution)
{
	const struct audit_policy *thresholds = &execution->container->blueprint->policy.audit;
	struct job_result *result = &execution->result;

	read_usage(execution);
	result->alert = usage_alerts(execution->arena, &result->usage, thresholds).count;
	if (execution->killed)
		return;
	if (execution->tally && execution->tally->timed_out)
		result->verdict = VERDICT_TIMEOUT;
	else if (execution->streams.overflowed)
		result->verdict = VERDICT_OUTPUT;
	else if (usage_ran_out_of_memory(&result->usage, result->wait_status))
		result->verdict = VERDICT_MEMORY;
	else
		result->verdict =
			WIFEXITED(result->wait_status) ? VERDICT_EXITED : VERDICT_SIGNALED;
}
