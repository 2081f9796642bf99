/* `redoubt sandbox`: one job, from a command line to an exit status. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "cgroup/user_scope.h"
#include "commands/sandbox_flags.h"
#include "commands/sandbox_watching.h"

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

	FOR_EACH(copy, &request->out) {
		const char *parent = path_parent(call->arena, copy->host);

		copy->dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (copy->dir < 0)
			return fail_errno(err, "--copy-out: open %s", parent);
	}
	if (result && sandbox_check_out_of_reach(&request->job.binds, result, err) < 0)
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

/* One that fails does not cost the others. */
static bool copy_out(struct job *job, const struct sandbox_request *request, struct inodes spared)
{
	bool complete = true;

	FOR_EACH(copy, &request->out) {
		const char *name = path_name(copy->host);
		const struct job_target target = {
			.place = {copy->dir, copy->has_destination ? (*name ? name : ".") : NULL,
				  copy->to_directory},
			.spared = spared,
		};
		struct error err;

		if (job_copy_out(job, copy->job, &target, &err) == 0)
			continue;
		error_prefix(&err, "--copy-out %s", copy->job);
		watching_tell(job_execution(job), err.text);
		complete = false;
	}
	return complete;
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
	sandbox_tell_chosen_ports(&request->job.ports, job_ports(job));
	options.signals = signals = watching_catch_signals(false, err);
	if (signals < 0 || job_run(job, &options, &result, err) < 0)
		return -1;
	watching_explain(job_execution(job), false);
	copied = !request->out.count ||
		 copy_out(job, request,
			  sandbox_own_files(call->arena, &target, call->runtime.audit_log));
	return watching_hand_over(job_execution(job), (struct interruptions){-1, signals}, &target,
				  copied);
}

/* A job without a limit that takes a cgroup runs where the user has no systemd, too. */
static int provide_cgroup(struct host *host, const struct job_description *job, struct error *err)
{
	struct job_limits limits = job_default_limits(job->policy);

	job_limits_replace(&limits, &job->limits);
	if (!limits.memory_bytes && !limits.millicpus && !limits.pids && !limits.cpu_ms)
		return 0;
	return user_scope_enter(host, err);
}

static int run(struct invocation *call, struct error *err)
{
	__attribute__((cleanup(close_targets))) struct sandbox_request request = {0};
	AUTO_IMAGE struct image image = IMAGE_NONE;
	struct policy policy;
	struct error later;
	struct job *job;
	int status;

	if (sandbox_read_flags(call, &request, err) < 0 ||
	    sandbox_choose_policy(call, JOB_DEFAULT_POLICY, &request.job, &policy, err) < 0 ||
	    open_targets(call, &request, err) < 0 ||
	    job_runtime_init(&call->runtime, call->root_was_given, err) < 0 ||
	    provide_cgroup(&call->runtime.host, &request.job, err) < 0 ||
	    sandbox_open_image(call, &request.job, &image, err) < 0)
		return -1;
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
