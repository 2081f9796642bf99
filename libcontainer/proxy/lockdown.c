#include "proxy/lockdown.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "confine/syscall_table.h"
#include "keeper/aside.h"

/* clang-format off */
#define MASKED(argument, mask, value) {argument, SCMP_CMP_MASKED_EQ, mask, value}
#define EQUAL(argument, value) MASKED(argument, UINT32_MAX, value)
#define SOCKET_OF(family, type, protocol) \
	{"socket", {EQUAL(0, family), MASKED(1, 0xf, type), EQUAL(2, protocol)}}
#define OPTION(level, name) {"setsockopt", {EQUAL(1, level), EQUAL(2, name)}}
/* clang-format on */

#ifdef __s390__
#define CLONE_FLAGS_ARGUMENT 1
#else
#define CLONE_FLAGS_ARGUMENT 0
#endif

#define NAMESPACE_FLAGS (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET)
#define WRITING_FLAGS (O_ACCMODE | O_CREAT | O_TRUNC)
#define CONDITIONS_MAX 3

static const char plain_calls[] =
	/* connections */
	"accept4 connect shutdown close getsockname getsockopt poll ppoll ppoll_time64 "
	"read write writev send sendto sendmsg sendmmsg recv recvfrom recvmsg "
	/* the resolver */
	"stat stat64 fstat fstat64 newfstatat fstatat64 statx lseek _llseek uname getrandom "
	/* threads, memory and time */
	"futex futex_time64 set_robust_list rseq rt_sigprocmask rt_sigreturn sigaltstack getpid "
	"gettid sched_getaffinity sched_yield exit exit_group restart_syscall brk munmap mremap "
	"madvise clock_gettime clock_gettime64 gettimeofday getrusage";

static const struct narrowed_call {
	const char *name;
	struct scmp_arg_cmp conditions[CONDITIONS_MAX];
} narrowed_calls[] = {
	{"clone", {MASKED(CLONE_FLAGS_ARGUMENT, CLONE_THREAD | NAMESPACE_FLAGS, CLONE_THREAD)}},
	{"mmap", {MASKED(2, PROT_EXEC, 0)}},
	{"mmap2", {MASKED(2, PROT_EXEC, 0)}},
	{"mprotect", {MASKED(2, PROT_EXEC, 0)}},
	{"openat", {MASKED(2, WRITING_FLAGS, O_RDONLY)}},
	{"ioctl", {EQUAL(1, FIONREAD)}},
	SOCKET_OF(AF_INET, SOCK_STREAM, 0),
	SOCKET_OF(AF_INET6, SOCK_STREAM, 0),
	SOCKET_OF(AF_INET, SOCK_DGRAM, 0),
	SOCKET_OF(AF_INET6, SOCK_DGRAM, 0),
	SOCKET_OF(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),
	OPTION(SOL_SOCKET, SO_KEEPALIVE),
	OPTION(SOL_SOCKET, SO_LINGER),
	OPTION(SOL_SOCKET, SO_RCVBUF),
	OPTION(SOL_SOCKET, SO_SNDBUF),
	OPTION(IPPROTO_TCP, TCP_NODELAY),
	OPTION(IPPROTO_TCP, TCP_KEEPIDLE),
	OPTION(IPPROTO_TCP, TCP_KEEPINTVL),
	OPTION(IPPROTO_IP, IP_RECVERR), /* this and the next are the resolver's */
	OPTION(IPPROTO_IPV6, IPV6_RECVERR),
};

/* Whole directories, since these files are replaced by renaming, often behind a link. */
int lockdown_files(struct error *err)
{
	static const char *const files[] = {"/etc/hosts", "/etc/resolv.conf"};
	AUTO_FREE struct arena arena = {0};
	struct strings directories = {0};

	if (access("/etc", F_OK) == 0)
		strings_add(&arena, &directories, "/etc");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		char *real = realpath(files[i], NULL);

		if (real)
			strings_add(&arena, &directories,
				    path_parent(&arena, arena_strdup(&arena, real)));
		free(real);
	}

	/* The library must be loaded while it can be read. */
	return libseccomp_load(err) < 0 ? -1 : aside_limit_files(&directories, err);
}

int lockdown_identity(const struct host *host, struct error *err)
{
	if (host->privileged && (cap_setgroups(PROXY_ID, 0, NULL) < 0 || cap_setuid(PROXY_ID) < 0))
		return fail_errno(err, "give up root");
	return aside_limit_privilege(1ULL << CAP_SYS_ADMIN, err);
}

int lockdown_thread(struct error *err)
{
	return aside_limit_privilege(0, err);
}

/* The library passes over a call that this architecture lacks. Returns a negative errno. */
static int allow(scmp_filter_ctx filter, const struct narrowed_call *call)
{
	unsigned count = 0;

	while (count < CONDITIONS_MAX && call->conditions[count].op)
		count++;
	return libseccomp.seccomp_rule_add_array(
		filter, SCMP_ACT_ALLOW,
		libseccomp.seccomp_syscall_resolve_name_arch(SCMP_ARCH_NATIVE, call->name), count,
		call->conditions);
}

/* The rest get ENOSYS, on which the C library falls back from clone3() to clone(). */
static int compile(struct arena *arena, int output)
{
	const struct strings names = text_split(arena, plain_calls, " ");
	scmp_filter_ctx filter = libseccomp.seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int code = filter ? 0 : -ENOMEM;

	for (size_t i = 0; !code && i < names.count; i++)
		code = allow(filter, &(struct narrowed_call){names.items[i]});
	for (size_t i = 0; !code && i < ARRAY_SIZE(narrowed_calls); i++)
		code = allow(filter, &narrowed_calls[i]);
	if (!code)
		code = libseccomp.seccomp_export_bpf(filter, output);
	libseccomp.seccomp_release(filter);
	errno = -code;
	return code ? -1 : 0;
}

int lockdown_system_calls(struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int file = memfd_create("filter", MFD_CLOEXEC);
	struct text code = {.arena = &arena};
	struct sock_fprog program;

	if (file < 0 || compile(&arena, file) < 0 || lseek(file, 0, SEEK_SET) < 0)
		return fail_errno(err, "compile its filter");
	if (file_read_fd(file, BPF_MAXINSNS * sizeof(struct sock_filter), &code, err) < 0)
		return -1;
	program = (struct sock_fprog){(unsigned short)(code.length / sizeof(struct sock_filter)),
				      (void *)code.data};
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0)
		return fail_errno(err, "load its filter");
	return 0;
}
