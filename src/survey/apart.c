#include "survey/apart.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"

enum { GAVE_RESULT, GAVE_NOTHING, GAVE_ERROR };

/* It lets go of the caller's streams, whose reader would wait for a child that cannot be killed. */
static _Noreturn void work(struct arena *arena, const struct apart_task *task, void *result,
			   int answer)
{
	struct text text;
	struct error err;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || fd_close_others(0, &answer, 1) < 0 ||
	    fd_fill_stdio() < 0)
		_exit(GAVE_NOTHING);
	if (task->run(arena, task->context, result, &err) < 0)
		_exit(fd_write_all(answer, err.text, strlen(err.text)) < 0 ? GAVE_NOTHING
									   : GAVE_ERROR);
	text = json_encode_text(arena, task->type, result, NULL);
	_exit(fd_write_all(answer, text.data, text.length) < 0 ? GAVE_NOTHING : GAVE_RESULT);
}

static int await_child(pid_t child, struct error *err)
{
	AUTO_CLOSE int pidfd = pidfd_open(child, 0);
	int ended =
		pidfd < 0 ? -1
			  : process_await_end(pidfd, deadline_after(APART_SECONDS * NS_PER_SECOND));

	if (ended > 0)
		return process_exit_code(process_reap(child));
	if (ended < 0)
		error_set_errno(err, "wait for a child");
	else
		error_set(err, ETIMEDOUT, "looking took more than %d seconds", APART_SECONDS);
	kill(child, SIGKILL);
	return -1;
}

int apart_run(struct arena *arena, const struct apart_task *task, void *result, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	AUTO_CLOSE int answer = memfd_create("answer", MFD_CLOEXEC);
	struct text text = {.arena = &scratch};
	pid_t child = answer < 0 ? -1 : fork();
	int outcome;

	if (child < 0)
		return fail_errno(err, "start a child");
	if (child == 0)
		work(arena, task, result, answer);
	outcome = await_child(child, err);
	if (outcome < 0)
		return -1;
	if (outcome != GAVE_RESULT && outcome != GAVE_ERROR)
		return fail(err, "the child that looked ended with the status %d", outcome);
	if (lseek(answer, 0, SEEK_SET) < 0)
		return fail_errno(err, "read a child's answer");
	if (file_read_fd(answer, JSON_MAX_BYTES, &text, err) < 0)
		return -1;
	if (outcome == GAVE_ERROR)
		return fail(err, "%s", text_string(&text));
	return json_decode_text(arena, text_string(&text), text.length, task->type, result, err);
}
