/* `redoubt sandbox`: one job, from a command line to an exit status. */
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "commands/sandbox_flags.h"
#include "commands/sandbox_result.h"

enum { STATUS_OUR_FAILURE = 125 };

/* The host's default policy is meant for an engine's services, so it has no say here. */
static int choose_policy(struct invocation *call, struct policy *policy, struct error *err)
{
	const struct sandbox_options *options = call->options;

	if (options->policy)
		call->policy_flag = options->policy;
	else if (!call->policy_flag && !text_after(call->program, "redoubt-"))
		call->policy_flag = JOB_DEFAULT_POLICY;
	if (options->audit_log) {
		call->runtime.audit_log = invocation_path(call, options->audit_log, err);
		if (!call->runtime.audit_log)
			return -1;
	}
	return invocation_policy(call, policy, err);
}

/* Returns a signalfd for the signals that go to the program. As for it, nohup's stay ignored. */
static int catch_signals(struct error *err)
{
	static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++) {
		struct sigaction action;

		if (sigaction(passed_on[i], NULL, &action) < 0 || action.sa_handler != SIG_IGN)
			sigaddset(&signals, passed_on[i]);
	}
	fd = signalfd(-1, &signals, SFD_CLOEXEC);

	/* A watcher that Ctrl-Z or its terminal could stop would leave the job without a clock. */
	sigaddset(&signals, SIGTSTP);
	sigaddset(&signals, SIGTTIN);
	sigaddset(&signals, SIGTTOU);
	sigaddset(&signals, SIGPIPE);
	if (fd < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) < 0) {
		fd_close(&fd);
		return fail_errno(err, "catch signals");
	}
	return fd;
}

static void close_targets(struct sandbox_request *request)
{
	FOR_EACH(copy, &request->out)
		fd_close(&copy->dir);
}

/*
 * What we write afterwards is opened beforehand: a mistake then costs no run, and a job with a
 * writable bind cannot put a link in the way.
 */
static int open_targets(struct invocation *call, struct sandbox_request *request, struct error *err)
{
	const struct sandbox_options *options = call->options;
	const char *result = result_file(call->arena, options->result, request->result);
	const char *audit_log = call->runtime.audit_log;

	FOR_EACH(copy, &request->out) {
		const char *parent = path_parent(call->arena, copy->host);

		copy->dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (copy->dir < 0)
			return fail_errno(err, "--copy-out: open %s", parent);
	}
	if (audit_log && sandbox_check_out_of_reach(&request->job, audit_log, err) < 0)
		return fail_context(err, "the audit log");
	if (result && sandbox_check_out_of_reach(&request->job, result, err) < 0)
		return fail_context(err, "--result");
	return 0;
}

static int copy_in(struct job *job, const struct sandbox_request *request, struct error *err)
{
	FOR_EACH(copy, &request->in) {
		if (job_copy_in(job, copy->host, copy->job, err) == 0)
			continue;
		if (err->code == ENOSPC || err->code == EFBIG)
			error_set(err, err->code, "%s; --scratch makes more room", err->text);
		return fail_context(err, "--copy-in %s", copy->host);
	}
	return 0;
}

/* It follows the job's own stderr, and like that cannot keep us waiting for ever. */
static void tell(struct job *job, const char *message)
{
	AUTO_FREE struct arena arena = {0};

	job_add_line(job, STDERR_FILENO,
		     arena_printf(&arena, "redoubt: %s", text_printable(&arena, message)));
}

/* One that fails does not cost the others. */
static bool copy_out(struct job *job, const struct sandbox_request *request, struct inodes spared)
{
	bool complete = true;

	FOR_EACH(copy, &request->out) {
		const char *name = path_name(copy->host);
		const struct job_target target = {
			.dir = copy->dir,
			.name = copy->has_destination ? (*name ? name : ".") : NULL,
			.is_directory = copy->to_directory,
			.spared = spared,
		};
		struct error err;

		if (job_copy_out(job, copy->job, &target, &err) == 0)
			continue;
		error_prefix(&err, "--copy-out %s", copy->job);
		tell(job, err.text);
		complete = false;
	}
	return complete;
}

/* One line: for the limit that ended the job, or else for one that may be why it failed. */
static void explain_ending(struct arena *arena, struct job *job, const struct job_result *result)
{
	const struct strings *hit = &result->usage.limits_hit;
	bool stopped = result->verdict != VERDICT_EXITED && result->verdict != VERDICT_SIGNALED;

	if (stopped || (result->wait_status != 0 && hit->count))
		tell(job,
		     arena_printf(arena, "the job %s %s", stopped ? "was ended by" : "ran into",
				  sandbox_describe_limit(arena, job_limits(job),
							 stopped ? verdict_name(result->verdict)
								 : hit->items[0])));
}

/* The streams come last, so that all else is there whatever becomes of them. */
static int hand_over(struct job *job, const struct job_run_options *options,
		     const struct result_target *target, const struct job_result *result,
		     bool complete)
{
	int status = job_result_exit_status(result);
	bool failed = false;
	struct error err;

	if (result_target_write(target, job, result, &err) < 0) {
		tell(job, err.text);
		failed = true;
	}
	while (job_flush_output(job, options, &err) < 0) {
		tell(job, err.text);
		complete = false;
	}
	return failed || (status == 0 && !complete) ? STATUS_OUR_FAILURE : status;
}

static int see_through(struct invocation *call, struct job *job,
		       const struct sandbox_request *request, struct error *err)
{
	__attribute__((cleanup(result_target_close))) struct result_target target = {.fd = -1};
	const struct sandbox_options *flags = call->options;
	struct job_run_options options = {.cancel = -1, .holds_output = true};
	AUTO_CLOSE int signals = -1;
	struct job_result result;
	bool copied;

	/* The caller's limit on the size of files then is an error that can be told. */
	signal(SIGXFSZ, SIG_IGN);
	if (copy_in(job, request, err) < 0 ||
	    result_target_open(flags->result, request->result, &target, err) < 0)
		return -1;
	options.signals = signals = catch_signals(err);
	if (signals < 0 || job_run(job, &options, &result, err) < 0)
		return -1;
	explain_ending(call->arena, job, &result);
	copied = !request->out.count ||
		 copy_out(job, request,
			  sandbox_own_files(call->arena, &target, call->runtime.audit_log));
	return hand_over(job, &options, &target, &result, copied);
}

static int run(struct invocation *call, struct error *err)
{
	__attribute__((cleanup(close_targets))) struct sandbox_request request = {0};
	struct policy policy;
	struct error later;
	struct job *job;
	int status;

	if (sandbox_read_flags(call, &request, err) < 0 || choose_policy(call, &policy, err) < 0 ||
	    open_targets(call, &request, err) < 0 ||
	    job_runtime_init(&call->runtime, call->root_was_given, err) < 0)
		return -1;
	request.job.policy = &policy;
	request.job.input = STDIN_FILENO;
	request.job.output = STDOUT_FILENO;
	request.job.errors = STDERR_FILENO;
	job = job_prepare(&call->runtime, &request.job, err);
	if (!job)
		return -1;
	status = see_through(call, job, &request, err);
	if (job_destroy(job, status < 0 ? &later : err) < 0)
		return -1;
	return status;
}

const struct command sandbox_command = {
	.name = "sandbox",
	.arguments = "[--] PROGRAM [ARG...]",
	.summary = "run untrusted code once, within limits, and say how it ended",
	.flags = sandbox_flags,
	.options_size = sizeof(struct sandbox_options),
	.order = FLAGS_FIRST,
	.least_args = 1,
	.most_args = ANY_NUMBER,
	.failure_status = STATUS_OUR_FAILURE,
	.run = run,
};
