#include "keeper/set_id_caller.h"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/procfs.h"
#include "confine/apparmor.h"
#include "confine/selinux.h"

enum { FILE_SYSTEM_ID = 3 }; /* after the real, the effective and the saved one */

static int join_user_namespace(const struct caller *caller)
{
	AUTO_CLOSE int users = openat(caller->task, "ns/user", O_RDONLY | O_CLOEXEC);
	struct stat theirs, ours;

	if (users < 0 || fstat(users, &theirs) < 0 ||
	    fstatat(caller->proc, "self/ns/user", &ours, 0) < 0)
		return -1;
	return theirs.st_ino == ours.st_ino ? 0 : setns(users, CLONE_NEWUSER);
}

/* Where groups cannot be set, the caller has the ones that it got from the runtime, as we do. */
static int set_groups(size_t count, const gid_t *groups)
{
	return setgroups(count, groups) < 0 && errno != EPERM ? -1 : 0;
}

int caller_open(struct caller *caller, int listener, const struct seccomp_notif *request)
{
	caller->task = openat(caller->proc, arena_printf(caller->arena, "%u", request->pid),
			      O_PATH | O_DIRECTORY | O_CLOEXEC);

	/* While the call still waits, the pid has not gone to another process. */
	if (caller->task < 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->id) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0 || set_groups(0, NULL) < 0)
		return -1;
	return join_user_namespace(caller);
}

ssize_t caller_read(const struct caller *caller, uint64_t address, void *buffer, size_t size)
{
	AUTO_CLOSE int memory = openat(caller->task, "mem", O_RDONLY | O_CLOEXEC);
	ssize_t count = memory < 0 ? -1 : pread(memory, buffer, size, (off_t)address);

	if (count < 0)
		errno = memory < 0 ? EPERM : EFAULT;
	return count;
}

int caller_descriptor(const struct caller *caller, int fd)
{
	const char *link = fd == AT_FDCWD ? "cwd" : arena_printf(caller->arena, "fd/%d", fd);
	int opened = openat(caller->task, link, O_PATH | O_CLOEXEC);

	if (opened < 0 && errno == ENOENT)
		errno = EBADF;
	return opened;
}

static char *read_text(const struct caller *caller, int dir, const char *path)
{
	struct text text = {.arena = caller->arena};
	struct error ignored;

	return file_read(dir, path, MIB, &text, &ignored) < 0 ? NULL : text.data;
}

/* Without the mode that AppArmor puts after it, as in "name (enforce)". */
static const char *read_label(const struct caller *caller, int task, const char *attribute)
{
	char *label = read_text(caller, task, attribute);
	char *mode = label ? strrchr(label, ' ') : NULL;

	if (mode)
		*mode = '\0';
	return label;
}

/* What to write to `attribute` to get the caller's label: "" if we have it, NULL on failure. */
static const char *label_change(const struct caller *caller, int self, const char *attribute,
				const char *command)
{
	const char *theirs = read_label(caller, caller->task, attribute);

	if (!theirs)
		return NULL;
	return text_equal(theirs, read_label(caller, self, attribute))
		       ? ""
		       : arena_printf(caller->arena, "%s%s", command, theirs);
}

/* The numbers in a line of /proc/PID/status. The kernel escapes a newline in a process's name. */
struct numbers {
	LIST_OF(uint64_t);
};

static struct numbers status_line(struct arena *arena, const char *status, const char *name,
				  int base)
{
	const char *at = strstr(status, arena_printf(arena, "\n%s:", name));
	struct numbers numbers = {0};
	struct strings words = {0};

	if (at) {
		at += strlen(name) + 2;
		words = text_split(arena, arena_copy(arena, at, strcspn(at, "\n")), " \t");
	}
	FOR_EACH(word, &words)
		*list_add(arena, &numbers) = strtoull(*word, NULL, base);
	return numbers;
}

/* Those of `set` that we have: outside a user namespace, only SET_ID_CAPABILITIES. */
static int set_capabilities(uint64_t set)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {0};

	if (syscall(SYS_capget, &header, halves) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++)
		halves[i].effective = halves[i].permitted &= (uint32_t)(set >> 32 * i);
	return (int)syscall(SYS_capset, &header, halves);
}

static int take_credentials(struct arena *arena, const char *status)
{
	struct numbers uids = status_line(arena, status, "Uid", 10);
	struct numbers gids = status_line(arena, status, "Gid", 10);
	struct numbers groups = status_line(arena, status, "Groups", 10);
	struct numbers capabilities = status_line(arena, status, "CapEff", 16);
	struct numbers masks = status_line(arena, status, "Umask", 8);
	gid_t *group_list = arena_array(arena, groups.count + 1, sizeof(gid_t));
	uid_t uid;
	gid_t gid;

	if (uids.count <= FILE_SYSTEM_ID || gids.count <= FILE_SYSTEM_ID || !capabilities.count ||
	    !masks.count)
		return -1;
	uid = (uid_t)uids.items[FILE_SYSTEM_ID];
	gid = (gid_t)gids.items[FILE_SYSTEM_ID];
	for (size_t i = 0; i < groups.count; i++)
		group_list[i] = (gid_t)groups.items[i];
	umask((mode_t)masks.items[0]);

	/* New ids reset the process to fs.suid_dumpable. */
	if (prctl(PR_SET_KEEPCAPS, 1L, 0L, 0L, 0L) < 0 ||
	    set_groups(groups.count, group_list) < 0 || setresgid(gid, gid, gid) < 0 ||
	    setresuid(uid, uid, uid) < 0 || prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0)
		return -1;
	return set_capabilities(capabilities.items[0]);
}

int caller_become(const struct caller *caller)
{
	/* Opened inside its user namespace, this shows ids as they are there. */
	const char *status = read_text(caller, caller->task, "status");
	AUTO_CLOSE int root = openat(caller->task, "root", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int self = openat(caller->proc, "self", O_PATH | O_CLOEXEC);
	bool apparmor = apparmor_enabled(); /* which never runs beside SELinux */
	const char *attribute = apparmor ? "attr/apparmor/current" : "attr/current";
	const char *change = "";
	struct error ignored;

	if (apparmor || selinux_enabled())
		change = label_change(caller, self, attribute, apparmor ? "changeprofile " : "");
	if (!status || !change || root < 0 || fchdir(root) < 0 || chroot(".") < 0 ||
	    take_credentials(caller->arena, status) < 0)
		return -1;

	/* Last, since the label may forbid the steps above. */
	return *change ? procfs_write(self, attribute, change, &ignored) : 0;
}
