#include "commands/sandbox_watching.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/fd.h"
#include "commands/sandbox_flags.h"

enum { MOST_NAMES_TOLD = 8 };

/* As for the program, nohup's stay ignored. */
int watching_catch_signals(bool has_terminal, struct error *err)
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
	if (has_terminal)
		sigaddset(&signals, SIGWINCH);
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

void watching_tell(struct execution *execution, const char *message)
{
	AUTO_FREE struct arena arena = {0};

	execution_add_line(execution, STDERR_FILENO,
			   arena_printf(&arena, "redoubt: %s", text_printable(&arena, message)));
}

static void tell_names(struct execution *execution, const char *what, const struct strings *names,
		       const char *way_out)
{
	AUTO_FREE struct arena arena = {0};
	struct strings some = *names;

	if (some.count > MOST_NAMES_TOLD)
		some.count = MOST_NAMES_TOLD;
	if (some.count)
		watching_tell(execution,
			      arena_printf(&arena, "%s %s%s; %s", what,
					   text_join(&arena, &some, ", "),
					   some.count < names->count ? " and more" : "", way_out));
}

void watching_explain(struct execution *execution, bool in_workspace)
{
	AUTO_FREE struct arena arena = {0};
	const struct job_result *result = execution_result(execution);
	const struct usage *usage = &result->usage;
	bool stopped = result->verdict != VERDICT_EXITED && result->verdict != VERDICT_SIGNALED;

	if (!stopped && result->wait_status == 0)
		return;
	tell_names(execution, "the policy denied the system calls", &usage->denied_syscalls,
		   "seccomp.allow in a policy opens them");
	tell_names(execution, "the allow-list refused", &usage->denied_hosts,
		   in_workspace ? "--allow-host of \"workspace create\" opens a host"
				: "--allow-host opens a host");
	if (stopped || usage->limits_hit.count)
		watching_tell(
			execution,
			arena_printf(&arena, "the %s %s %s", in_workspace ? "execution" : "job",
				     stopped ? "was ended by" : "ran into",
				     sandbox_describe_limit(&arena, execution_limits(execution),
							    stopped ? verdict_name(result->verdict)
								    : usage->limits_hit.items[0],
							    in_workspace)));
}

/* The streams come last, so that all else is there whatever becomes of them. */
int watching_hand_over(struct execution *execution, struct interruptions interruptions,
		       const struct result_target *target, bool complete)
{
	int status = job_result_exit_status(execution_result(execution));
	bool failed = false;
	struct error err;

	if (result_target_write(target, execution, &err) < 0) {
		watching_tell(execution, err.text);
		failed = true;
	}
	while (execution_flush(execution, interruptions, &err) < 0) {
		watching_tell(execution, err.text);
		complete = false;
	}
	return failed || (status == 0 && !complete) ? STATUS_OUR_FAILURE : status;
}
