#include "serve/root/jail.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/library.h"
#include "base/list.h"

/* clang-format off */
static const char *const allowed_calls[] = {
	/* the store */
	"open", "openat", "close", "read", "write", "pread64", "pwrite64", "lseek", "_llseek",
	"stat", "lstat", "fstat", "newfstatat", "stat64", "lstat64", "fstat64", "fstatat64", "statx",
	"access", "faccessat", "unlink", "unlinkat", "ftruncate", "ftruncate64", "fsync", "fdatasync",
	"statfs", "statfs64", "fstatfs", "fstatfs64", "fallocate",
	/* connections */
	"accept", "accept4", "recv", "recvfrom", "recvmsg", "writev", "shutdown",
	"getsockname", "getpeername", "getsockopt",
	/* waiting */
	"poll", "ppoll", "ppoll_time64", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait",
	"eventfd2", "futex", "restart_syscall",
	/* the process */
	"brk", "munmap", "mremap", "madvise", "getrandom", "getpid", "gettid", "geteuid", "geteuid32",
	"clock_gettime", "clock_gettime64", "gettimeofday", "time", "getrusage",
	"rt_sigprocmask", "rt_sigreturn", "sigaltstack", "exit", "exit_group",
};
/* clang-format on */

/* Calls that are allowed where an argument, masked, has a value. */
static const struct {
	const char *name;
	unsigned argument;
	uint32_t mask, value;
} conditional_calls[] = {
	{"mmap", 2, PROT_EXEC, 0},
	{"mmap2", 2, PROT_EXEC, 0},
	{"mprotect", 2, PROT_EXEC, 0},
	/* Descriptors' flags and locks, but none of the commands that send signals. */
	{"fcntl", 1, ~7U, 0},
	{"fcntl64", 1, ~7U, 0},
	{"fcntl64", 1, ~0U, F_GETLK64},
	{"fcntl64", 1, ~0U, F_SETLK64},
	/* TCP_NODELAY and TCP_CORK, but none of the options that load code, such as TCP_ULP. */
	{"setsockopt", 2, ~2U, 1},
	/* With this flag they connect, and the sockets are in the host's network. */
	{"send", 3, MSG_FASTOPEN, 0},
	{"sendto", 3, MSG_FASTOPEN, 0},
	{"sendmsg", 2, MSG_FASTOPEN, 0},
};

static struct {
	LIBRARY_POINTER(seccomp_init);
	LIBRARY_POINTER(seccomp_load);
	LIBRARY_POINTER(seccomp_release);
	LIBRARY_POINTER(seccomp_rule_add);
	LIBRARY_POINTER(seccomp_syscall_resolve_name);
} seccomp;

static int load_library(struct error *err)
{
	static const struct library_symbol symbols[] = {
		LIBRARY_SYMBOL_SHARED(seccomp, seccomp_init),
		LIBRARY_SYMBOL_SHARED(seccomp, seccomp_load),
		LIBRARY_SYMBOL_SHARED(seccomp, seccomp_release),
		LIBRARY_SYMBOL_SHARED(seccomp, seccomp_rule_add),
		LIBRARY_SYMBOL_SHARED(seccomp, seccomp_syscall_resolve_name),
		{0},
	};

	return library_load("libseccomp.so.2", symbols, err);
}

static int enter_root(const char *directory, struct error *err)
{
	struct mount_attr inert = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
					       MOUNT_ATTR_NOEXEC};
	AUTO_CLOSE int tree = -1;

	if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fail_errno(err, "make namespaces");
	tree = open_tree(AT_FDCWD, directory,
			 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW);
	if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &inert, sizeof(inert)) < 0 ||
	    move_mount(tree, "", AT_FDCWD, directory, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(err, "bind %s", directory);
	if (fchdir(tree) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return fail_errno(err, "make %s the root", directory);
	return 0;
}

static int drop_privilege(struct error *err)
{
	pid_t parent = getppid();

	/* The mode empties all five sets, locks the secure bits, and sets no_new_privs. */
	if (cap_setgroups(JAIL_ID, 0, NULL) < 0 || cap_setuid(JAIL_ID) < 0 ||
	    cap_set_mode(CAP_MODE_NOPRIV) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "give up root");

	/* A change of credentials clears this, so it comes after. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != parent)
		return fail(err, "the parent has gone");
	return 0;
}

static int load_filter(struct error *err)
{
	scmp_filter_ctx filter = seccomp.seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int code = filter ? 0 : -ENOMEM;

	/* The library passes over the calls that this architecture lacks. */
	for (size_t i = 0; !code && i < ARRAY_SIZE(allowed_calls); i++)
		code = seccomp.seccomp_rule_add(
			filter, SCMP_ACT_ALLOW,
			seccomp.seccomp_syscall_resolve_name(allowed_calls[i]), 0);
	for (size_t i = 0; !code && i < ARRAY_SIZE(conditional_calls); i++) {
		__auto_type call = &conditional_calls[i];

		code = seccomp.seccomp_rule_add(
			filter, SCMP_ACT_ALLOW, seccomp.seccomp_syscall_resolve_name(call->name), 1,
			SCMP_CMP(call->argument, SCMP_CMP_MASKED_EQ, call->mask, call->value));
	}
	if (!code)
		code = seccomp.seccomp_load(filter);
	seccomp.seccomp_release(filter);
	return code ? fail_code(err, -code, "load the filter: %s", errno_text(-code)) : 0;
}

int jail_enter(const char *directory, struct error *err)
{
	if (load_library(err) < 0 || enter_root(directory, err) < 0 || drop_privilege(err) < 0 ||
	    load_filter(err) < 0)
		return fail_context(err, "confine the front");
	return 0;
}
