#include "launch/enclosure.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"

pid_t enclosure_fork(const int *enclosure, struct error *err)
{
	AUTO_CLOSE int self = enclosure ? pidfd_open(getpid(), 0) : -1;
	pid_t pid;

	if (enclosure && (self < 0 || setns(*enclosure, CLONE_NEWPID) < 0))
		return fail_errno(err, "enter the pid namespace of the container's keeper");
	pid = fork();
	if (pid < 0)
		error_set_errno(err, "fork");
	if (pid == 0 || self < 0 || setns(self, CLONE_NEWPID) == 0)
		return pid;
	error_set_errno(err, "leave the pid namespace of the container's keeper");
	if (pid > 0 && kill(pid, SIGKILL) == 0)
		process_reap(pid);
	return -1;
}
