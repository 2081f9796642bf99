#include "container/subject_of.h"

#include <fcntl.h>
#include <sched.h>

#include "base/fd.h"
#include "base/process.h"
#include "ids/user_namespace.h"

static int check_allowed(const struct blueprint *blueprint, struct error *err)
{
	if (blueprint->transient)
		return fail(err, "a job or a workspace cannot be checkpointed");
	if (blueprint->hardening.isolation != ISOLATION_HOST)
		return fail_code(err, EPERM,
				 "kernel.isolation: a container on a second kernel cannot be "
				 "checkpointed or restored");
	if (blueprint->hardening.checkpoint || text_equal(blueprint->policy.name, "compat"))
		return 0;
	return fail_code(
		err, EPERM,
		"policy \"%s\" refuses checkpoint and restore; set \"checkpoint\": true in a "
		"policy of your own, and create the container under that",
		blueprint->policy.name);
}

int subject_of(struct container *container, struct subject *subject, struct error *err)
{
	const struct blueprint *blueprint = container->blueprint;

	if (check_allowed(blueprint, err) < 0)
		return -1;
	*subject = (struct subject){
		.arena = container->runtime->arena,
		.host = &container->runtime->host,
		.spec = &blueprint->spec,
		.policy = &blueprint->policy,
		.hardening = &blueprint->hardening,
		.cgroup = &container->summary.cgroup,
		.pidfd = -1,
		.root = -1,
	};
	return 0;
}

void subject_close(struct subject *subject)
{
	fd_close(&subject->root);
}

int subject_open_root(struct subject *subject, int proc, struct error *err)
{
	const char *path = arena_printf(subject->arena, "%d/root", subject->pid);

	fd_replace(&subject->root, openat(proc, path, O_PATH | O_CLOEXEC));
	return subject->root < 0 ? fail_errno(err, "open the container's root") : 0;
}

int subject_attach(struct subject *subject, int proc, pid_t pid, int pidfd, struct error *err)
{
	subject->pid = pid;
	subject->pidfd = pidfd;
	if (subject_open_root(subject, proc, err) < 0)
		return -1;
	if ((subject->hardening->remap || spec_namespace(subject->spec, CLONE_NEWUSER)) &&
	    user_namespace_read_maps(subject->arena, proc, pid, &subject->maps, err) < 0)
		return -1;

	/* Those were that process's only if it still lives. */
	return process_await_end(pidfd, 0) == 0 ? 0
						: fail_code(err, ESRCH, "container not running");
}
