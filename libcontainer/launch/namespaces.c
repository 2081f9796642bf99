#include "launch/namespaces.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/procfs.h"

static const struct named_value file_names[] = {
	{"cgroup", CLONE_NEWCGROUP}, {"ipc", CLONE_NEWIPC}, {"mnt", CLONE_NEWNS},
	{"net", CLONE_NEWNET},	     {"pid", CLONE_NEWPID}, {"time", CLONE_NEWTIME},
	{"user", CLONE_NEWUSER},     {"uts", CLONE_NEWUTS}, {0},
};

/* 1 when the caller is in that namespace already. */
static int is_our_own(int type, const struct stat *status, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path =
		arena_printf(&arena, "/proc/self/ns/%s", named_value_name(file_names, type));
	struct stat ours;

	if (stat(path, &ours) < 0)
		return fail_errno(err, "stat %s", path);
	return ours.st_dev == status->st_dev && ours.st_ino == status->st_ino;
}

static int check_shared_with_host(const struct spec *spec, int type, struct error *err)
{
	FOR_EACH(sysctl, &spec->platform.sysctl)
		if (sysctl_namespace(sysctl->key) == type)
			return fail(err, "sysctl \"%s\" not allowed in host %s namespace",
				    sysctl->key, named_value_name(namespace_names, type));
	if (type == CLONE_NEWNS)
		return fail(err, "a pivot there would move the host's root");
	return 0;
}

static int open_entry(const struct spec *spec, const struct namespace_entry *entry,
		      struct namespaces *namespaces, struct error *err)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	int ours;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open");
	if (!S_ISREG(status.st_mode) || ioctl(fd, NS_GET_NSTYPE) != entry->type)
		return fail(err, "not a %s namespace",
			    named_value_name(namespace_names, entry->type));
	if (entry->judged.known &&
	    (status.st_dev != entry->judged.device || status.st_ino != entry->judged.inode))
		return fail(err, "no longer the namespace that the policy judged");
	ours = is_our_own(entry->type, &status, err);
	if (ours)
		return ours < 0 ? -1 : check_shared_with_host(spec, entry->type, err);
	if (entry->type == CLONE_NEWUSER)
		namespaces->user = fd_take(&fd);
	else if (entry->type == CLONE_NEWCGROUP)
		namespaces->cgroup = fd_take(&fd);
	else
		namespaces->joins[namespaces->join_count++] =
			(struct namespace_join){entry->type, fd_take(&fd)};
	return 0;
}

int namespaces_from_spec(const struct spec *spec, struct namespaces *namespaces, struct error *err)
{
	FOR_EACH(entry, &spec->platform.namespaces) {
		if (!entry->path)
			namespaces->fresh |= entry->type & ~CLONE_NEWUSER;
		else if (open_entry(spec, entry, namespaces, err) < 0)
			return fail_context(err, "linux.namespaces[%td]: \"%s\"",
					    entry - spec->platform.namespaces.items, entry->path);
	}
	return 0;
}

void namespaces_put_off_network(struct namespaces *namespaces)
{
	namespaces->network_comes_later = namespaces->fresh & CLONE_NEWNET;
	namespaces->fresh &= ~CLONE_NEWNET;
}

static int open_of_process(pid_t pid, const char *name, int flags, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, "/proc/%d/%s", pid, name);
	int fd = open(path, flags | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "open %s", path) : fd;
}

int namespaces_from_container(const struct spec *spec, bool remapped, pid_t pid, int pidfd,
			      struct namespaces *namespaces, struct error *err)
{
	struct stat status;
	int types = 0;
	int ours;

	FOR_EACH(entry, &spec->platform.namespaces)
		types |= entry->type;
	namespaces->user_comes_last = remapped;
	if (remapped || (types & CLONE_NEWUSER)) {
		namespaces->user = open_of_process(pid, "ns/user", O_RDONLY, err);
		if (namespaces->user < 0)
			return -1;
		ours = fstat(namespaces->user, &status) < 0
			       ? fail_errno(err, "stat a namespace")
			       : is_our_own(CLONE_NEWUSER, &status, err);
		if (ours && (ours < 0 || remapped))
			return ours < 0 ? -1 : fail(err, "the container has no user namespace");
		if (ours)
			fd_close(&namespaces->user);
	}
	if (((types & CLONE_NEWCGROUP) &&
	     (namespaces->cgroup = open_of_process(pid, "ns/cgroup", O_RDONLY, err)) < 0) ||
	    (!(types & CLONE_NEWNS) &&
	     (namespaces->root = open_of_process(pid, "root", O_PATH, err)) < 0))
		return -1;

	/* The files were that process's only if it still lives. */
	if (process_await_end(pidfd, 0) != 0)
		return fail_code(err, ESRCH, "cannot exec in a stopped container");
	types &= ~(CLONE_NEWUSER | CLONE_NEWCGROUP);
	if (!types)
		return 0;
	pidfd = fcntl(pidfd, F_DUPFD_CLOEXEC, 3);
	if (pidfd < 0)
		return fail_errno(err, "duplicate a pidfd");
	namespaces->joins[namespaces->join_count++] = (struct namespace_join){types, pidfd};
	return 0;
}

void namespaces_close(struct namespaces *namespaces)
{
	while (namespaces->join_count)
		fd_close(&namespaces->joins[--namespaces->join_count].fd);
	fd_close(&namespaces->cgroup);
	fd_close(&namespaces->user);
	fd_close(&namespaces->root);
}

static int fail_to_join(int types, struct error *err)
{
	const char *name = named_value_name(namespace_names, types);

	return fail_errno(err, "join the %s namespace", name ? name : "container's");
}

int namespaces_join(const struct namespaces *namespaces, struct error *err)
{
	bool user_now = namespaces->user >= 0 && !namespaces->user_comes_last;
	unsigned refused = 0;

	/* Some can be joined only with the host's privilege, and some only from the user namespace.
	 */
	for (size_t i = 0; i < namespaces->join_count; i++) {
		if (setns(namespaces->joins[i].fd, namespaces->joins[i].types) == 0)
			continue;
		if (errno != EPERM || !user_now)
			return fail_to_join(namespaces->joins[i].types, err);
		refused |= 1U << i;
	}
	if (user_now && setns(namespaces->user, CLONE_NEWUSER) < 0)
		return fail_to_join(CLONE_NEWUSER, err);
	for (size_t i = 0; i < namespaces->join_count; i++)
		if ((refused >> i & 1) &&
		    setns(namespaces->joins[i].fd, namespaces->joins[i].types) < 0)
			return fail_to_join(namespaces->joins[i].types, err);
	if (namespaces->root >= 0 && (fchdir(namespaces->root) < 0 || chroot(".") < 0))
		return fail_errno(err, "enter the container's root");
	return 0;
}

/* Offsets can be set only while no process is inside, so it is made for children, then joined. */
static int enter_new_time_namespace(const struct spec *spec, int proc, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text offsets = {.arena = &arena};
	AUTO_CLOSE int fd = -1;

	FOR_EACH(clock, &spec->platform.time_offsets)
		text_printf(&offsets, "%s %" PRId64 " %" PRIu32 "\n", clock->clock,
			    clock->offset.secs, clock->offset.nanosecs);
	if (unshare(CLONE_NEWTIME) < 0)
		return fail_errno(err, "make a time namespace");
	if (offsets.length && procfs_write(proc, "self/timens_offsets", offsets.data, err) < 0)
		return fail_context(err, "linux.timeOffsets");
	fd = openat(proc, "thread-self/ns/time_for_children", O_RDONLY | O_CLOEXEC);
	return fd < 0 || setns(fd, CLONE_NEWTIME) < 0 ? fail_to_join(CLONE_NEWTIME, err) : 0;
}

int namespaces_finish(const struct namespaces *namespaces, const struct spec *spec, int proc,
		      struct error *err)
{
	if (namespaces->cgroup >= 0 && setns(namespaces->cgroup, CLONE_NEWCGROUP) < 0)
		return fail_to_join(CLONE_NEWCGROUP, err);
	if ((namespaces->fresh & CLONE_NEWCGROUP) && unshare(CLONE_NEWCGROUP) < 0)
		return fail_errno(err, "make a cgroup namespace");
	return namespaces->fresh & CLONE_NEWTIME ? enter_new_time_namespace(spec, proc, err) : 0;
}
