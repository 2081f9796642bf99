#include "keeper/set_id.h"

#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "cgroup/control.h"
#include "keeper/set_id_act.h"
#include "keeper/set_id_expense.h"

#define MAX_LATE_HELPERS 16

enum { EXIT_REFUSED = 3 };

struct set_id {
	struct hidden_mounts hidden;
	const struct cgroup_directory *memory;
	bool landlock_in_use;
	pid_t late_helpers[MAX_LATE_HELPERS]; /* 0 where there is room */
};

struct set_id *set_id_survey(struct arena *arena, const struct charge *charge, int root)
{
	struct set_id *set_id = arena_new(arena, struct set_id);

	set_id->hidden = hidden_mounts_find(arena, charge->spec, charge->hardening, root);
	set_id->memory = cgroup_directory(charge->cgroup, "memory");
	return set_id;
}

/* `result` is the call's value, or -1 with errno. If this fails, the caller has gone. */
static void respond(int listener, const struct seccomp_notif *request, int result)
{
	struct seccomp_notif_resp response = {
		.id = request->id, .val = MAX(result, 0), .error = result < 0 ? -errno : 0};

	TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

/* Returns the descriptor's number in the caller. */
static int hand_over(int listener, const struct seccomp_notif *request, int fd)
{
	struct seccomp_notif_addfd gift = {
		.id = request->id,
		.srcfd = (uint32_t)fd,
		.newfd_flags = fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0,
	};

	return ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

static _Noreturn void help(const struct set_id *set_id, const struct set_id_call *call, int proc,
			   int listener, const struct seccomp_notif *request)
{
	struct arena arena = {0};
	struct caller caller = {.arena = &arena, .proc = proc};
	struct act act = {&caller, call, &request->data, &set_id->hidden, set_id->landlock_in_use};
	int result = ACT_REFUSED;
	bool refused;

	if (fd_close_others(STDERR_FILENO + 1, (int[]){proc, listener}, 2) == 0 &&
	    caller_open(&caller, listener, request) == 0)
		result = act_for_caller(&act);
	refused = result == ACT_REFUSED;
	if (refused)
		errno = EPERM;
	else if (result >= 0 && (call->kind == SET_ID_OPEN || call->kind == SET_ID_LANDLOCK))
		result = hand_over(listener, request, result);
	respond(listener, request, result);
	_exit(refused ? EXIT_REFUSED : 0);
}

/* Reaps the late helpers that have ended. NULL, with errno, when no more may start. */
static pid_t *find_room(struct set_id *set_id)
{
	pid_t *room = NULL;

	for (pid_t *helper = set_id->late_helpers; helper < set_id->late_helpers + MAX_LATE_HELPERS;
	     helper++) {
		if (*helper && waitpid(*helper, NULL, WNOHANG) != 0)
			*helper = 0;
		if (!*helper)
			room = helper;
	}
	errno = EAGAIN;
	return room;
}

bool set_id_answer(struct set_id *set_id, int call, int proc, int listener,
		   const struct seccomp_notif *request, uint64_t deadline)
{
	pid_t *room = find_room(set_id);
	AUTO_CLOSE int pidfd = -1;
	pid_t helper;
	int status;

	set_id->landlock_in_use |= set_id_call(call)->kind == SET_ID_LANDLOCK;
	helper = room ? fork_at_expense(set_id->memory, proc, (pid_t)request->pid) : -1;
	if (helper == 0)
		help(set_id, set_id_call(call), proc, listener, request);
	if (helper < 0) {
		respond(listener, request, -1);
		return false;
	}
	pidfd = pidfd_open(helper, 0);
	deadline = MIN(deadline, deadline_after(NS_PER_SECOND));
	if (pidfd < 0 || process_await_end(pidfd, deadline) <= 0) {
		*room = helper;
		return false;
	}
	status = process_reap(helper);
	if (status != 0 && process_exit_code(status) != EXIT_REFUSED) {
		errno = EIO; /* it was killed, and its caller may still be waiting */
		respond(listener, request, -1);
	}
	return process_exit_code(status) == EXIT_REFUSED;
}
