/*
 * A job's one execution. It is the container's own process and has the container's cgroup, which
 * spares the job a second launch. Its deadline and its denied calls are the keeper's.
 */
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "sandbox/job_state.h"

static struct job *job_of(struct execution *execution)
{
	return (struct job *)execution; /* its first member */
}

/*
 * The end of its pid 1 is the end of every process of the job. Dying takes CPU time too, so the
 * quota is lifted: a throttled job would first sit out its period.
 */
static int kill_job(struct execution *execution, struct error *err)
{
	const struct resources unthrottled = {.cpu.quota = {-1, true}};
	struct error harmless;

	if (pidfd_send_signal(execution->program->pidfd, SIGKILL, NULL, 0) < 0 && errno != ESRCH)
		return fail_errno(err, "kill the job");
	if (execution->limits.millicpus &&
	    cgroup_update(execution->arena, execution->cgroup, &unthrottled, &harmless) < 0)
		log_debug("lift the CPU quota: %s", harmless.text);
	return 0;
}

static int reap_job(struct execution *execution, struct error *err)
{
	execution->result.wait_status = container_wait(execution->container, err);
	execution->tally = container_tally(execution->container);
	return execution->result.wait_status < 0 ? -1 : 0;
}

static void conclude_job(struct execution *execution)
{
	struct job *job = job_of(execution);

	job_remove_mount_points(job);
	job->audit.verdict = verdict_name(execution->result.verdict);
	job->audit.usage = &execution->result.usage;
}

const struct execution_ways job_ways = {kill_job, reap_job, conclude_job};

int job_pidfd(const struct job *job)
{
	return job->container.init.pidfd;
}

static struct interruptions interruptions_of(const struct job_run_options *options)
{
	return (struct interruptions){options->cancel, options->signals};
}

int job_run(struct job *job, const struct job_run_options *options, struct job_result *result,
	    struct error *err)
{
	struct execution *execution = &job->execution;

	job->audit = (struct audit_details){
		.client = options->client, .job = options->name, .log_code = options->log_code};
	if (options->code)
		job->audit.code = arena_copy(job->arena, options->code, sizeof(*options->code));
	if (execution_begin(execution, err) < 0 || container_start(&job->container, err) < 0)
		return -1;
	execution_start_clock(execution, clock_now());
	if (execution_attend(execution, interruptions_of(options), err) < 0) {
		pidfd_send_signal(job_pidfd(job), SIGKILL, NULL, 0);
		return -1;
	}
	*result = execution->result;
	return options->holds_output ? 0
				     : execution_flush(execution, interruptions_of(options), err);
}

struct execution *job_execution(struct job *job)
{
	return &job->execution;
}
