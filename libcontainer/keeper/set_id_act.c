#include "keeper/set_id_act.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"

/* The call's arguments, copied once out of the caller's reach. */
struct target {
	int start;	  /* where a relative path begins */
	const char *path; /* NULL: `start` is the file itself */
	int flags;
	mode_t mode;
};

static int fail_with(int code)
{
	errno = code;
	return -1;
}

static int int_argument(const struct act *act, int position, int otherwise)
{
	return position < 0 ? otherwise : (int)act->data->args[position];
}

static const char *read_path(const struct act *act)
{
	char *path = arena_array(act->caller->arena, PATH_MAX, 1);
	ssize_t size = caller_read(act->caller, act->data->args[act->call->path], path, PATH_MAX);

	if (size >= 0 && memchr(path, '\0', (size_t)size))
		return path;
	if (size >= 0)
		errno = size == PATH_MAX ? ENAMETOOLONG : EFAULT;
	return NULL;
}

/* libc changes a mode without following a link through "/proc/self/fd/N", but "self" is we. */
static void resolve_own_descriptor(const char **path, int *dir)
{
	static const char *const prefixes[] = {"/proc/self/fd/", "/proc/thread-self/fd/",
					       "/dev/fd/"};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *number = text_after(*path, prefixes[i]);
		size_t digits = number ? strspn(number, "0123456789") : 0;

		if (digits && digits < 10 && (!number[digits] || number[digits] == '/')) {
			const char *rest = number + digits + strspn(number + digits, "/");

			*dir = (int)strtol(number, NULL, 10);
			*path = *rest ? rest : NULL;
			return;
		}
	}
}

static int read_target(const struct act *act, struct target *target)
{
	const struct set_id_call *call = act->call;
	int creat_flags = call->kind == SET_ID_OPEN ? O_CREAT | O_WRONLY | O_TRUNC : 0;
	int dir = int_argument(act, call->dir, AT_FDCWD);

	target->flags = int_argument(act, call->flags, creat_flags);
	target->mode = (mode_t)int_argument(act, call->mode, 0) & (S_IFMT | ALLPERMS);
	if (call->path < 0 && dir < 0)
		return fail_with(EBADF);
	if (call->path >= 0) {
		target->path = read_path(act);
		if (!target->path)
			return -1;
		if (!*target->path && call->kind == SET_ID_CHMOD && target->flags & AT_EMPTY_PATH)
			target->path = NULL;
		else
			resolve_own_descriptor(&target->path, &dir);
	}
	if (target->path && *target->path == '/')
		return 0;
	target->start = caller_descriptor(act->caller, dir);
	return target->start < 0 ? -1 : 0;
}

/* Magic links are refused, since they would be followed with our process's descriptors. */
static int resolve(const struct target *target, const char *path, int flags)
{
	if (!path)
		return fcntl(target->start, F_DUPFD_CLOEXEC, 0);
	return open_resolving(target->start, path, O_PATH | flags, 0, RESOLVE_NO_MAGICLINKS);
}

/* Opens the directory that is to hold the file, and points `name` at the path's last part. */
static int resolve_parent(const struct act *act, const struct target *target, const char **name)
{
	const char *slash = NULL;

	if (!target->path)
		return fail_with(EEXIST);

	/* Slashes at the end stay with the name, for the kernel to find fault with. */
	for (const char *at = target->path; *at; at++)
		if (at[0] == '/' && at[1] && at[1] != '/')
			slash = at;
	*name = slash ? slash + 1 : target->path;
	return resolve(target,
		       slash ? arena_copy(act->caller->arena, target->path, *name - target->path)
			     : ".",
		       O_DIRECTORY);
}

/* 0 where a regular file at or in `fd` may be set-id. */
static int judge(const struct act *act, int fd)
{
	struct statvfs mount;

	if (hidden_mounts_hold(act->hidden, fd))
		return 0;
	return fstatvfs(fd, &mount) == 0 && mount.f_flag & ST_RDONLY ? fail_with(EROFS)
								     : ACT_REFUSED;
}

/* The way to what a descriptor with O_PATH stands for, from our procfs. */
static const char *own_link(const struct act *act, int fd)
{
	return arena_printf(act->caller->arena, "self/fd/%d", fd);
}

static int change_mode(const struct act *act, const struct target *target)
{
	AUTO_CLOSE int file = -1;
	struct stat status;
	int verdict;

	if (target->flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return fail_with(EINVAL);
	file = resolve(target, target->path, target->flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
	if (file < 0 || fstat(file, &status) < 0)
		return -1;
	if (S_ISLNK(status.st_mode))
		return fail_with(EOPNOTSUPP);

	/* Even without a bit to execute it, which an access control list could add later. */
	verdict = S_ISREG(status.st_mode) ? judge(act, file) : 0;
	return verdict ? verdict
		       : fchmodat(act->caller->proc, own_link(act, file), target->mode, 0);
}

/* Only a regular file: a device would be opened outside the container's cgroup. */
static int open_existing(const struct act *act, const struct target *target)
{
	AUTO_CLOSE int file = resolve(target, target->path, target->flags & O_NOFOLLOW);
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0)
		return errno == ENOENT ? ACT_REFUSED : -1;
	if (S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode))
		return fail_with(S_ISDIR(status.st_mode) ? EISDIR : ELOOP);
	if (!S_ISREG(status.st_mode) || !hidden_mounts_hold(act->hidden, file))
		return ACT_REFUSED;
	return openat(act->caller->proc, own_link(act, file),
		      target->flags & ~(O_CREAT | O_NOFOLLOW));
}

static int create(const struct act *act, const struct target *target)
{
	bool unnamed = (target->flags & O_TMPFILE) == O_TMPFILE;
	const char *name = ".";
	AUTO_CLOSE int dir = unnamed ? resolve(target, target->path, O_DIRECTORY)
				     : resolve_parent(act, target, &name);
	int result = dir < 0 ? -1 : judge(act, dir);

	if (target->flags & O_PATH || !(unnamed || target->flags & O_CREAT))
		return ACT_REFUSED;

	/* With O_EXCL no link is followed, so the file is made in the directory that was judged. */
	if (result == 0)
		result = openat(dir, name, target->flags | (unnamed ? 0 : O_EXCL), target->mode);
	if (result == -1 && errno == EEXIST && !(target->flags & O_EXCL))
		return open_existing(act, target);
	return result;
}

static int make_node(const struct act *act, const struct target *target)
{
	const char *name = NULL;
	AUTO_CLOSE int dir = resolve_parent(act, target, &name);
	int verdict = 0;

	if (dir < 0)
		return -1;
	if (S_ISCHR(target->mode) || S_ISBLK(target->mode))
		verdict = ACT_REFUSED;
	else if (!S_ISFIFO(target->mode) && !S_ISSOCK(target->mode))
		verdict = judge(act, dir);
	return verdict ? verdict : mknodat(dir, name, target->mode, 0);
}

static int make_ruleset(const struct act *act)
{
	char attributes[4096];
	size_t size = act->data->args[1];
	ssize_t count;

	if (size > sizeof(attributes))
		return fail_with(E2BIG);
	count = caller_read(act->caller, act->data->args[0], attributes, size);
	if (count != (ssize_t)size)
		return count < 0 ? -1 : fail_with(EFAULT);
	if (caller_become(act->caller) < 0)
		return ACT_REFUSED;
	return (int)syscall(SYS_landlock_create_ruleset, attributes, size, 0L);
}

int act_for_caller(const struct act *act)
{
	struct target target = {.start = AT_FDCWD};
	enum set_id_kind kind = act->call->kind;

	if (kind == SET_ID_LANDLOCK)
		return make_ruleset(act);
	if (read_target(act, &target) < 0)
		return -1;

	/* We cannot take on Landlock's rules, and must be no way round them. None covers chmod. */
	if ((act->landlock_in_use && kind != SET_ID_CHMOD) || caller_become(act->caller) < 0)
		return ACT_REFUSED;
	if (kind == SET_ID_CHMOD)
		return change_mode(act, &target);
	return kind == SET_ID_OPEN ? create(act, &target) : make_node(act, &target);
}
