/*
 * Knocks at each kernel interface that `strict` leaves out, and prints "NAME ERRNO". The arguments
 * are ones that the kernel rejects at once, so nothing is opened and no module is loaded: any error
 * but the filter's shows that the call arrived.
 *
 * "knock x86" and "knock x32" call getpid() through that ABI.
 */
#include <errno.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIGH_BIT (1L << 32)
#define NO_SUCH_FLAG 0x40000000

static const struct {
	const char *name;
	long number, args[6];
} knocks[] = {
	{"io_uring", SYS_io_uring_setup, {0}},
	{"clone3", SYS_clone3, {0}},
	{"openat2", SYS_openat2, {-1}},
	{"bpf", SYS_bpf, {-1}},
	{"perf", SYS_perf_event_open, {0, 0, 0, 0, -1}},
	{"ptrace", SYS_ptrace, {-1, -1}},
	{"process_vm_readv", SYS_process_vm_readv, {0, 0, 0, 0, 0, -1}},
	{"process_vm_writev", SYS_process_vm_writev, {0, 0, 0, 0, 0, -1}},
	{"pidfd_getfd", SYS_pidfd_getfd, {-1, -1, -1}},
	{"keyctl", SYS_keyctl, {-1}},
	{"add_key", SYS_add_key, {0}},
	{"request_key", SYS_request_key, {0}},
	{"userfaultfd", SYS_userfaultfd, {-1}},
	{"mount", SYS_mount, {0}},
	{"umount", SYS_umount2, {0, -1}},
	{"open_tree", SYS_open_tree, {-1, 0, -1}},
	{"mount_setattr", SYS_mount_setattr, {-1, 0, -1}},
	{"unshare", SYS_unshare, {CLONE_NEWUSER | 1}},
	{"clone-namespace", SYS_clone, {CLONE_NEWUSER | CLONE_FS}},
	{"setns", SYS_setns, {-1}},
#ifdef SYS_modify_ldt
	{"modify_ldt", SYS_modify_ldt, {0}},
#endif
	{"vmsplice", SYS_vmsplice, {-1}},
	{"name_to_handle", SYS_name_to_handle_at, {-1, 0, 0, 0, -1}},
	{"open_by_handle", SYS_open_by_handle_at, {-1}},
	{"TIOCSTI", SYS_ioctl, {-1, TIOCSTI}},
	{"TIOCSTI-high", SYS_ioctl, {-1, TIOCSTI | HIGH_BIT}},
	{"TCP_ULP", SYS_setsockopt, {-1, SOL_TCP, TCP_ULP}},
	{"TCP_ULP-high", SYS_setsockopt, {-1, SOL_TCP | HIGH_BIT, TCP_ULP | HIGH_BIT}},
	{"packet", SYS_socket, {AF_PACKET, SOCK_RAW | NO_SUCH_FLAG}},
	{"packet-high", SYS_socket, {AF_PACKET | HIGH_BIT, SOCK_RAW | NO_SUCH_FLAG}},
	{"raw", SYS_socket, {AF_INET, SOCK_RAW | NO_SUCH_FLAG, IPPROTO_ICMP}},
	{"sctp", SYS_socket, {AF_INET, SOCK_STREAM | NO_SUCH_FLAG, IPPROTO_SCTP}},
	{"netfilter", SYS_socket, {AF_NETLINK, SOCK_RAW | NO_SUCH_FLAG, NETLINK_NETFILTER}},
	{"audit", SYS_socket, {AF_NETLINK, SOCK_RAW | NO_SUCH_FLAG, NETLINK_AUDIT}},
	{"alg", SYS_socket, {AF_ALG, SOCK_SEQPACKET | NO_SUCH_FLAG}},
	{"vsock", SYS_socket, {AF_VSOCK, SOCK_STREAM | NO_SUCH_FLAG}},
};

static int call_through(const char *abi)
{
#ifdef __x86_64__
	long result = 20;

	if (strcmp(abi, "x86") == 0)
		__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	else
		syscall(__X32_SYSCALL_BIT | SYS_getpid);
	return printf("%s returned\n", abi) < 0;
#else
	return fprintf(stderr, "no %s here\n", abi) != 0;
#endif
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return call_through(argv[1]);
	for (size_t i = 0; i < sizeof(knocks) / sizeof(knocks[0]); i++) {
		const long *args = knocks[i].args;
		long result = syscall(knocks[i].number, args[0], args[1], args[2], args[3], args[4],
				      args[5]);

		printf("%s %s\n", knocks[i].name, result < 0 ? strerrorname_np(errno) : "ok");
	}
	return 0;
}
