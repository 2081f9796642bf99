#include "keeper/deadline.h"

#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "cgroup/control.h"
#include "cgroup/members.h"

int deadline_set_alarm(uint64_t deadline, struct error *err)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	const struct itimerspec when = {
		.it_value = {(time_t)(deadline / NS_PER_SECOND), (long)(deadline % NS_PER_SECOND)},
		.it_interval.tv_nsec = 50 * NS_PER_MS,
	};
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0 ||
	    timer_settime(timer, TIMER_ABSTIME, &when, NULL) < 0)
		return fail_errno(err, "set a timer");
	return 0;
}

struct strings deadline_directories(struct arena *arena, const struct cgroup *cgroup)
{
	const struct cgroup_directory *used[] = {
		cgroup_main_directory(cgroup), cgroup_directory(cgroup, NULL),
		cgroup_directory(cgroup, "freezer"), cgroup_directory(cgroup, "cpu")};
	struct strings paths = {0};

	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		if (used[i] && !strings_contain(&paths, used[i]->path))
			strings_add(arena, &paths, used[i]->path);
	return paths;
}

/* Dying takes CPU time too, and a throttled container would first sit out its period. */
static void lift_cpu_quota(const struct cgroup *cgroup)
{
	const struct cgroup_directory *cpu = cgroup_directory(cgroup, "cpu");
	bool unified = cgroup->layout == CGROUP_V2;
	struct error ignored;

	if (cpu)
		control_write(cpu->path, unified ? "cpu.max" : "cpu.cfs_quota_us",
			      unified ? "max" : "-1", &ignored);
}

/* The cgroup is still the container's, since `delete` waits for the keeper. */
void deadline_end_container(const struct charge *charge, int init)
{
	struct error ignored;

	pidfd_send_signal(init, SIGKILL, NULL, 0);
	if (cgroup_is_owned(charge->cgroup) && members_kill(charge->cgroup, &ignored) == 0)
		lift_cpu_quota(charge->cgroup);
}

/* A wait that fails ends the container early rather than never. */
static _Noreturn void stand_by(const struct charge *charge, const struct tally *tally, int init,
			       int keeper)
{
	prctl(PR_SET_NAME, "redoubt-deputy");
	if (fd_close_others(0, (int[]){init, keeper}, 2) == 0)
		process_await_end(keeper, NO_DEADLINE);
	if (!tally->ended)
		deadline_end_container(charge, init);
	_exit(0);
}

int deadline_appoint_deputy(const struct charge *charge, const struct tally *tally, int init,
			    struct error *err)
{
	AUTO_CLOSE int self = pidfd_open(getpid(), 0);
	pid_t pid = self < 0 ? -1 : fork();
	int deputy;

	if (pid == 0)
		stand_by(charge, tally, init, self);
	deputy = pid < 0 ? -1 : pidfd_open(pid, 0);
	return deputy < 0 ? fail_errno(err, "start its deputy") : deputy;
}
