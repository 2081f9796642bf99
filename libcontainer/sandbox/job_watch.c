/* A job while it runs: one loop that carries its streams and keeps its limits on output and CPU
 * time, and the verdict. Its deadline and its denied calls are the keeper's. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "cgroup/usage.h"
#include "sandbox/job_state.h"

#define LEAST_CPU_CHECK_GAP (2 * NS_PER_MS)

/* In the poll set, after the streams. */
enum { EVENT_CANCEL = STREAM_COUNT, EVENT_SIGNAL, EVENT_END, EVENT_COUNT };

struct watch {
	struct job *job;
	struct job_result *result;
	struct pollfd events[EVENT_COUNT];
	uint64_t cpu_check;  /* the earliest moment at which the CPU time can be used up */
	uint64_t cpu_before; /* what building the container took */
	uint64_t cpu_count;
	unsigned interrupts;
	bool killed;
};

static uint64_t nanoseconds(uint64_t milliseconds)
{
	return milliseconds && milliseconds < NO_DEADLINE / NS_PER_MS ? milliseconds * NS_PER_MS
								      : NO_DEADLINE;
}

/*
 * The end of its pid 1 is the end of every process of the job. Dying takes CPU time too, so the
 * quota is lifted: a throttled job would first sit out its period.
 */
static int kill_job(struct watch *watch, enum verdict verdict, struct error *err)
{
	const struct resources unthrottled = {.cpu.quota = {-1, true}};
	struct job *job = watch->job;
	struct error harmless;

	if (watch->killed)
		return 0;
	if (pidfd_send_signal(job_pidfd(job), SIGKILL, NULL, 0) < 0 && errno != ESRCH)
		return fail_errno(err, "kill the job");
	watch->killed = true;
	watch->result->verdict = verdict;
	watch->cpu_check = NO_DEADLINE;
	if (job->limits.millicpus &&
	    cgroup_update(job->arena, &job->container.summary.cgroup, &unthrottled, &harmless) < 0)
		log_debug("lift the CPU quota: %s", harmless.text);
	return 0;
}

static int check_cpu_time(struct watch *watch, struct error *err)
{
	uint64_t limit = nanoseconds(watch->job->limits.cpu_ms);
	uint64_t used;
	uint64_t gap;

	if (cgroup_read_cpu_time(&watch->job->container.summary.cgroup, &used, err) < 0)
		return -1;
	used -= watch->cpu_before;
	if (used >= limit)
		return kill_job(watch, VERDICT_CPU, err);
	gap = (limit - used) / watch->cpu_count;
	watch->cpu_check = deadline_after(gap > LEAST_CPU_CHECK_GAP ? gap : LEAST_CPU_CHECK_GAP);
	return 0;
}

static int keep_limits(struct watch *watch, struct error *err)
{
	if (watch->job->streams.overflowed)
		return kill_job(watch, VERDICT_OUTPUT, err);
	return clock_now() >= watch->cpu_check ? check_cpu_time(watch, err) : 0;
}

static int pass_on_signal(struct watch *watch, struct error *err)
{
	struct signalfd_siginfo caught;

	if (read(watch->events[EVENT_SIGNAL].fd, &caught, sizeof(caught)) != sizeof(caught))
		return fail_errno(err, "read a signal");

	/* A program may ignore Ctrl-C, but whoever is at the terminal has the last word. */
	if (caught.ssi_signo == SIGINT && caught.ssi_code == SI_KERNEL && ++watch->interrupts > 1)
		return kill_job(watch, VERDICT_SIGNALED, err);
	if (pidfd_send_signal(job_pidfd(watch->job), (int)caught.ssi_signo, NULL, 0) < 0 &&
	    errno != ESRCH)
		return fail_errno(err, "pass on a signal");
	return 0;
}

static int handle_events(struct watch *watch, struct error *err)
{
	struct pollfd *events = watch->events;
	struct job *job = watch->job;

	streams_move(&job->streams, events);
	if (events[EVENT_SIGNAL].revents && pass_on_signal(watch, err) < 0)
		return -1;
	if (!events[EVENT_CANCEL].revents)
		return 0;
	events[EVENT_CANCEL].fd = -1;
	watch->result->cancelled = !watch->killed;
	return kill_job(watch, VERDICT_SIGNALED, err);
}

static int await_end(struct watch *watch, struct error *err)
{
	for (;;) {
		streams_want(&watch->job->streams, watch->events);
		if (poll_until(watch->events, EVENT_COUNT, watch->cpu_check) < 0)
			return fail_errno(err, "poll");
		job_check_scratch(watch->job);
		if (watch->events[EVENT_END].revents)
			return 0;
		if (handle_events(watch, err) < 0 || keep_limits(watch, err) < 0)
			return -1;
	}
}

static void judge(struct watch *watch)
{
	struct job_result *result = watch->result;
	struct usage *usage = &result->usage;
	struct job *job = watch->job;
	const struct tally *tally = job->container.tally;

	usage_read(job->arena, &job->container.summary.cgroup, tally, usage);
	usage->output_bytes = (struct optional_u64){job->streams.output_bytes, true};
	if (tally)
		usage_add_denials(job->arena, &tally->denials, usage);
	job_name_scratch_limits(job, &usage->limits_hit);
	if (job->streams.overflowed)
		strings_add(job->arena, &usage->limits_hit, "output");
	if (result->verdict == VERDICT_CPU)
		strings_add(job->arena, &usage->limits_hit, verdict_name(result->verdict));
	result->alert =
		usage_alerts(job->arena, usage, &job->container.blueprint->policy.audit).count;
	if (watch->killed)
		return;
	if (tally && tally->timed_out)
		result->verdict = VERDICT_TIMEOUT;
	else if (job->streams.overflowed)
		result->verdict = VERDICT_OUTPUT;
	else if (usage_ran_out_of_memory(usage, result->wait_status))
		result->verdict = VERDICT_MEMORY;
	else
		result->verdict =
			WIFEXITED(result->wait_status) ? VERDICT_EXITED : VERDICT_SIGNALED;
}

static int begin_watch(struct job *job, const struct job_run_options *options, struct watch *watch,
		       struct error *err)
{
	*watch = (struct watch){
		.job = job,
		.result = &job->result,
		.events[EVENT_CANCEL] = {options->cancel, POLLIN},
		.events[EVENT_SIGNAL] = {options->signals, POLLIN},
		.events[EVENT_END] = {job_pidfd(job), POLLIN},
		.cpu_check = NO_DEADLINE,
	};
	if (streams_begin(&job->streams, job->limits.output_bytes, err) < 0)
		return -1;
	if (!job->limits.cpu_ms)
		return 0;
	watch->cpu_count = (uint64_t)get_nprocs();
	if (cgroup_read_cpu_time(&job->container.summary.cgroup, &watch->cpu_before, err) < 0)
		return fail_context(err, "a limit on CPU time needs a cgroup that counts it");
	return check_cpu_time(watch, err);
}

int job_run(struct job *job, const struct job_run_options *options, struct job_result *result,
	    struct error *err)
{
	struct watch watch;
	uint64_t start;

	job->audit = (struct audit_details){
		.client = options->client, .job = options->name, .log_code = options->log_code};
	if (options->code)
		job->audit.code = arena_copy(job->arena, options->code, sizeof(*options->code));
	if (begin_watch(job, options, &watch, err) < 0)
		return -1;
	if (container_start(&job->container, err) < 0)
		return -1;
	start = clock_now();
	job->deadline = deadline_after(nanoseconds(job->limits.wall_ms));
	if (await_end(&watch, err) < 0) {
		pidfd_send_signal(job_pidfd(job), SIGKILL, NULL, 0);
		return -1;
	}
	job->result.usage.wall_ms = (clock_now() - start) / NS_PER_MS;
	job->result.wait_status = container_wait(&job->container, err);
	container_tally(&job->container);
	if (job->result.wait_status < 0)
		return -1;
	streams_end(&job->streams);
	job_remove_mount_points(job);
	judge(&watch);
	job->audit.verdict = verdict_name(job->result.verdict);
	job->audit.usage = &job->result.usage;
	*result = job->result;
	return options->holds_output ? 0 : job_flush_output(job, options, err);
}
