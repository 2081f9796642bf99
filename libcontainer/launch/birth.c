#include "launch/birth.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"

int birth_outside(struct cgroup_entry *entry, struct error *err)
{
	int members;

	if (entry->clone_fd < 0)
		return 0;
	if (entry->task_count == CGROUP_MAX_HIERARCHIES)
		return fail(err, "more than %d hierarchies", CGROUP_MAX_HIERARCHIES);
	members = openat(entry->clone_fd, "cgroup.procs", O_WRONLY | O_CLOEXEC);
	if (members < 0)
		return fail_errno(err, "open cgroup.procs");
	entry->tasks[entry->task_count++] = members;
	fd_close(&entry->clone_fd);
	return 0;
}

/* With every other argument zero, architectures differ only in which of two comes first. */
static long clone_as_before(unsigned long flags)
{
#ifdef __s390__
	return syscall(SYS_clone, 0, flags, 0, 0, 0);
#else
	return syscall(SYS_clone, flags, 0, 0, 0, 0);
#endif
}

pid_t birth_clone(int flags, struct cgroup_entry *entry, struct error *err)
{
	struct clone_args args = {.flags = (unsigned)flags,
				  .exit_signal = flags & CLONE_PARENT ? 0 : SIGCHLD};
	long pid;

	if (entry->clone_fd >= 0) {
		args.flags |= CLONE_INTO_CGROUP;
		args.cgroup = (unsigned)entry->clone_fd;
	}
	pid = syscall(SYS_clone3, &args, sizeof(args));
	if (pid < 0 && (errno == ENOSYS || errno == EPERM)) {
		if (birth_outside(entry, err) < 0)
			return -1;
		pid = clone_as_before((unsigned)flags | SIGCHLD);
	}
	return pid < 0 ? fail_errno(err, "clone") : (pid_t)pid;
}
