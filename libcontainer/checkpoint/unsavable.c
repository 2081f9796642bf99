#include "checkpoint/unsavable.h"

#include <sched.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "base/fd.h"
#include "base/file.h"

static int fail_for(const struct subject *subject, const char *what, struct error *err)
{
	return fail_code(err, EPERM,
			 "the container has %s, which no restore could bring back under the "
			 "\"remap\" of policy \"%s\"",
			 what, subject->policy->name);
}

/* In the caller's ipc namespace. */
static bool has_system_v_objects(void)
{
	struct shm_info memory = {0};
	struct seminfo semaphores = {0};
	struct msginfo queues = {0};

	shmctl(0, SHM_INFO, (struct shmid_ds *)&memory);
	semctl(0, 0, SEM_INFO, &semaphores);
	msgctl(0, MSG_INFO, (struct msqid_ds *)&queues);
	return memory.used_ids || semaphores.semusz || queues.msgpool;
}

static int check_ipc(const struct subject *subject, const struct mount_roles *mounts,
		     struct error *err)
{
	AUTO_CLOSE int ours = open("/proc/self/ns/ipc", O_RDONLY | O_CLOEXEC);
	bool found;

	if (ours < 0 || setns(subject->pidfd, CLONE_NEWIPC) < 0)
		return fail_errno(err, "enter the container's ipc namespace");
	found = has_system_v_objects();
	if (setns(ours, CLONE_NEWIPC) < 0)
		return fail_errno(err, "leave the container's ipc namespace");
	if (found)
		return fail_for(subject, "System V shared memory, semaphores or queues", err);
	FOR_EACH(mount, mounts) {
		AUTO_CLOSE int top = -1;
		struct strings names;

		if (!text_equal(mount->type, "mqueue"))
			continue;
		top = mount_roles_open(subject, mount->point, O_PATH);
		if (directory_list(subject->arena, top, ".", &names, err) < 0)
			return fail_context(err, "%s", mount->point);
		if (names.count)
			return fail_for(subject, "POSIX message queues", err);
	}
	return 0;
}

int unsavable_check(const struct subject *subject, const struct mount_roles *mounts, int image,
		    struct error *err)
{
	const struct namespace_entry *ipc = spec_namespace(subject->spec, CLONE_NEWIPC);
	struct strings names;

	if (!subject->hardening->remap)
		return 0;
	if (directory_list(subject->arena, image, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (text_after(*name, "tcp-stream-"))
			return fail_for(subject, "an open TCP connection", err);

	/* One that it has joined outlasts it. */
	return ipc && !ipc->path ? check_ipc(subject, mounts, err) : 0;
}
