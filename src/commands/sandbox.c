/* `redoubt sandbox`: one job, from a command line to an exit status. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "commands/sandbox_flags.h"
#include "launch/binary.h"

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

/* Opened anew, a file that is also stdout would be written over from its start. */
static int open_result(const char *path)
{
	static const struct named_value streams[] = {{"-", STDOUT_FILENO},
						     {"/dev/stdout", STDOUT_FILENO},
						     {"/dev/stderr", STDERR_FILENO},
						     {0}};
	const struct named_value *stream = named_value_find(streams, path);

	if (stream)
		return fcntl(stream->value, F_DUPFD_CLOEXEC, 0);
	return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);
}

/*
 * What we write afterwards is opened beforehand: a mistake then costs no run, and a job with a
 * writable bind cannot put a link in the way.
 */
static int open_targets(struct invocation *call, struct sandbox_request *request, int *result_file,
			struct error *err)
{
	const struct sandbox_options *options = call->options;

	FOR_EACH(copy, &request->out) {
		const char *parent = path_parent(call->arena, copy->host);

		copy->dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (copy->dir < 0)
			return fail_errno(err, "--copy-out: open %s", parent);
	}
	if (!options->result)
		return 0;
	*result_file = open_result(options->result);
	return *result_file < 0 ? fail_errno(err, "--result: open %s", options->result) : 0;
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

static void tell(struct arena *arena, const char *message)
{
	fprintf(stderr, "redoubt: %s\n", text_printable(arena, message));
}

/* One that fails does not cost the others. */
static bool copy_out(struct arena *arena, struct job *job, const struct sandbox_request *request)
{
	bool complete = true;

	FOR_EACH(copy, &request->out) {
		const char *name = copy->has_destination ? path_name(copy->host) : NULL;
		struct error err;

		if (job_copy_out(job, copy->job, copy->dir, name, &err) == 0)
			continue;
		error_prefix(&err, "--copy-out %s", copy->job);
		tell(arena, err.text);
		complete = false;
	}
	return complete;
}

/* One line: for the limit that ended the job, or else for one that may be why it failed. */
static void explain_ending(struct arena *arena, const struct job *job,
			   const struct job_result *result)
{
	const struct strings *hit = &result->usage.limits_hit;
	bool stopped = result->verdict != VERDICT_EXITED && result->verdict != VERDICT_SIGNALED;

	if (stopped || (result->wait_status != 0 && hit->count))
		tell(arena,
		     arena_printf(arena, "the job %s %s", stopped ? "was ended by" : "ran into",
				  sandbox_describe_limit(arena, job_limits(job),
							 stopped ? verdict_name(result->verdict)
								 : hit->items[0])));
}

static int write_result(struct arena *arena, int file, const struct job_result *result,
			struct error *err)
{
	struct json_writer out = {.text.arena = arena};

	json_open_object(&out, NULL);
	json_put_u64(&out, "version", JOB_RESULT_VERSION);
	job_result_put_members(&out, result);
	json_close_object(&out);
	text_add(&out.text, "\n");
	return fd_write_all(file, out.text.data, out.text.length) < 0
		       ? fail_errno(err, "--result: write")
		       : 0;
}

static int see_through(struct arena *arena, struct job *job, const struct sandbox_request *request,
		       int result_file, struct error *err)
{
	AUTO_CLOSE int signals = -1;
	struct job_result result;
	bool copied;
	int status;

	if (copy_in(job, request, err) < 0)
		return -1;
	signals = catch_signals(err);
	if (signals < 0 || job_run(job, &(struct job_run_options){.cancel = -1, .signals = signals},
				   &result, err) < 0)
		return -1;
	explain_ending(arena, job, &result);
	copied = copy_out(arena, job, request);
	if (result_file >= 0 && write_result(arena, result_file, &result, err) < 0)
		return -1;
	status = job_result_exit_status(&result);
	return status == 0 && !copied ? STATUS_OUR_FAILURE : status;
}

static int run(struct invocation *call, struct error *err)
{
	__attribute__((cleanup(close_targets))) struct sandbox_request request = {0};
	AUTO_CLOSE int result_file = -1;
	struct policy policy;
	struct error later;
	struct job *job;
	int status;

	if (sandbox_read_flags(call, &request, err) < 0 || choose_policy(call, &policy, err) < 0 ||
	    binary_protect(&call->runtime.host, policy.remap, call->argv, err) < 0 ||
	    open_targets(call, &request, &result_file, err) < 0 ||
	    job_runtime_init(&call->runtime, call->root_was_given, err) < 0)
		return -1;
	request.job.policy = &policy;
	request.job.input = STDIN_FILENO;
	request.job.output = STDOUT_FILENO;
	request.job.errors = STDERR_FILENO;
	job = job_prepare(&call->runtime, &request.job, err);
	if (!job)
		return -1;
	status = see_through(call->arena, job, &request, result_file, err);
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
