#include "launch/hooks.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"

enum { KEPT_OUTPUT = 700, READ_END = 0, WRITE_END = 1 };

/* What one poll() watches while a hook runs. The first three are its standard descriptors. */
enum { INPUT, OUTPUT, ERRORS, HOOK_END, CONTAINER_END, WATCHED };

struct running_hook {
	pid_t pid;
	struct pollfd watched[WATCHED];
	struct text input; /* what is left to write */
	struct text said[ERRORS + 1];
};

void oci_state_put(struct json_writer *out, const char *key, const struct oci_state *state)
{
	json_open_object(out, key);
	json_put_string(out, "ociVersion", OCI_VERSION);
	json_put_string(out, "id", state->id);
	json_put_string(out, "status", state->status);
	if (state->pid)
		json_put_i64(out, "pid", state->pid);
	json_put_string(out, "bundle", state->bundle);
	if (state->annotations->count)
		json_encode(out, "annotations", &json_pairs, state->annotations);
	json_close_object(out);
}

static _Noreturn void become_hook(const struct hook *hook, const struct hook_context *context,
				  int pipes[][2])
{
	const char *const only_path[] = {hook->path, NULL};
	const char *const *env = hook->env.count ? hook->env.items : context->env;
	struct error err;

	/* A group of its own, so that a timeout ends what it started too. */
	setpgid(0, 0);
	if (dup2(pipes[INPUT][READ_END], 0) == 0 && dup2(pipes[OUTPUT][WRITE_END], 1) == 1 &&
	    dup2(pipes[ERRORS][WRITE_END], 2) == 2 && process_reset_signals(&err) == 0 &&
	    (fd_close_others(3, NULL, 0) == 0 || errno == ENOSYS) &&
	    (!context->directory || chdir(context->directory) == 0 || errno == ENOENT))
		execve(hook->path, (char *const *)(hook->args.count ? hook->args.items : only_path),
		       env ? (char *const *)env : environ);
	dprintf(STDERR_FILENO, "exec %s: %s", hook->path, errno_text(errno));
	_exit(127);
}

static void feed(struct running_hook *run)
{
	ssize_t written = write(run->watched[INPUT].fd, run->input.data, run->input.length);

	if (written > 0) {
		run->input.data += written;
		run->input.length -= (size_t)written;
	}
	if (!run->input.length)
		fd_close(&run->watched[INPUT].fd);
}

static void listen_to(struct running_hook *run, int stream)
{
	char buffer[16384];
	ssize_t got = read(run->watched[stream].fd, buffer, sizeof(buffer));
	size_t room = KEPT_OUTPUT - run->said[stream].length;

	if (got <= 0)
		fd_close(&run->watched[stream].fd);
	else
		text_add_bytes(&run->said[stream], buffer, (size_t)got < room ? (size_t)got : room);
}

/* Ends with the hook, or with its output where a seccomp filter has denied us a pidfd. */
static int attend(struct running_hook *run, const struct hook *hook, struct error *err)
{
	uint64_t deadline = hook->timeout.set
				    ? deadline_after((uint64_t)hook->timeout.value * NS_PER_SECOND)
				    : NO_DEADLINE;
	struct pollfd *watched = run->watched;

	while (watched[HOOK_END].fd >= 0 || watched[OUTPUT].fd >= 0 || watched[ERRORS].fd >= 0) {
		if (poll_until(watched, WATCHED, deadline) < 0)
			return fail_errno(err, "wait for it");
		if (watched[INPUT].revents)
			feed(run);
		for (int stream = OUTPUT; stream <= ERRORS; stream++)
			if (watched[stream].revents)
				listen_to(run, stream);
		if (watched[HOOK_END].revents)
			break;
		if (watched[CONTAINER_END].revents)
			return fail(err, "the container ended meanwhile");
		if (clock_now() >= deadline)
			return fail_code(err, ETIMEDOUT,
					 "hook ran past specified timeout of %" PRId64 ".0s",
					 hook->timeout.value);
	}
	return 0;
}

static int judge(struct arena *arena, const struct running_hook *run, int status, struct error *err)
{
	const char *description = WIFSIGNALED(status) ? sigdescr_np(WTERMSIG(status)) : NULL;
	char *ending = description
			       ? arena_printf(arena, "signal: %c%s", tolower(description[0]),
					      description + 1)
			       : arena_printf(arena, "exit status %d", process_exit_code(status));

	if (status == 0)
		return 0;
	return fail(err, "%s, stdout: %s, stderr: %s", ending, text_string(&run->said[OUTPUT]),
		    text_string(&run->said[ERRORS]));
}

static int run_with_pipes(const struct hook *hook, const struct hook_context *context,
			  struct text input, int pipes[][2], struct error *err)
{
	struct running_hook run = {.pid = fork(), .input = input};
	int attended;
	int status;

	if (run.pid < 0)
		return fail_errno(err, "fork");
	if (run.pid == 0)
		become_hook(hook, context, pipes);

	/* We keep the input's reading end, so a hook that closes it cannot cause a SIGPIPE. */
	run.watched[INPUT] = (struct pollfd){fd_take(&pipes[INPUT][WRITE_END]), POLLOUT};
	for (int stream = OUTPUT; stream <= ERRORS; stream++) {
		fd_close(&pipes[stream][WRITE_END]);
		run.watched[stream] = (struct pollfd){fd_take(&pipes[stream][READ_END]), POLLIN};
		run.said[stream].arena = input.arena;
	}
	run.watched[HOOK_END] = (struct pollfd){pidfd_open(run.pid, 0), POLLIN};
	run.watched[CONTAINER_END] = (struct pollfd){context->container, POLLIN};
	attended = attend(&run, hook, err);
	if (attended < 0) {
		kill(-run.pid, SIGKILL);
		kill(run.pid, SIGKILL);
	}
	for (int i = INPUT; i <= HOOK_END; i++)
		fd_close(&run.watched[i].fd);
	status = process_reap(run.pid);
	if (attended < 0)
		return -1;
	return status < 0 ? fail_errno(err, "wait for it") : judge(input.arena, &run, status, err);
}

static int run_hook(const struct hook *hook, const struct hook_context *context, struct text input,
		    struct error *err)
{
	int pipes[ERRORS + 1][2] = {{-1, -1}, {-1, -1}, {-1, -1}};
	int result;

	if (pipe2(pipes[INPUT], O_CLOEXEC) < 0 || pipe2(pipes[OUTPUT], O_CLOEXEC) < 0 ||
	    pipe2(pipes[ERRORS], O_CLOEXEC) < 0 || fd_set_nonblocking(pipes[INPUT][WRITE_END]) < 0)
		result = fail_errno(err, "make a pipe");
	else
		result = run_with_pipes(hook, context, input, pipes, err);
	for (int stream = INPUT; stream <= ERRORS; stream++) {
		fd_close(&pipes[stream][READ_END]);
		fd_close(&pipes[stream][WRITE_END]);
	}
	return result;
}

int hooks_run(const struct spec *spec, enum hook_kind kind, const struct hook_context *context,
	      struct error *err)
{
	const struct hooks *hooks = &spec->hooks.of[kind];
	AUTO_FREE struct arena arena = {0};
	struct json_writer state = {.text.arena = &arena};

	if (hooks->count)
		oci_state_put(&state, NULL, &context->state);
	FOR_EACH(hook, hooks) {
		if (run_hook(hook, context, state.text, err) == 0)
			continue;
		error_prefix(err, "error running %s hook #%td", hook_kind_name(kind),
			     hook - hooks->items);
		if (kind != HOOK_POSTSTOP)
			return -1;
		log_warning("%s", err->text);
	}
	return 0;
}

int hooks_run_runtimes(const struct spec *spec, const struct hook_context *context,
		       struct error *err)
{
	struct hook_context prestart = *context;

	/* Prestart hooks once ran in `start`, and are still told so. */
	prestart.state.status = "created";
	if (hooks_run(spec, HOOK_PRESTART, &prestart, err) < 0)
		return -1;
	return hooks_run(spec, HOOK_CREATE_RUNTIME, context, err);
}
