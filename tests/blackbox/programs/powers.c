/*
 * "powers NAME..." uses each capability, and prints "NAME ok" or "NAME ERRNO". Where a use would
 * act on the whole machine, its arguments are ones that the kernel rejects after it has checked the
 * capability, so any error but EPERM shows that the check was passed.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU
#define SYSLOG_SIZE_UNREAD 9

/* For one that has no harmless use: whether the kernel's own check would pass. */
static int lacks(int capability)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2] = {0};
	struct stat user;

	if (syscall(SYS_capget, &header, sets) < 0 || stat("/proc/self/ns/user", &user) < 0)
		return 1;
	errno = EPERM;
	return user.st_ino != INITIAL_USER_NAMESPACE ||
	       !(sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

/* Each returns whether it failed. */
static int audit_read(void)
{
	const struct sockaddr_nl address = {AF_NETLINK, .nl_groups = 1};
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT);

	return fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0;
}

static int bpf(void)
{
	union bpf_attr map = {.map_type = BPF_MAP_TYPE_QUEUE, .value_size = 4, .max_entries = 1};

	return syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)) < 0;
}

static int checkpoint_restore(void)
{
	pid_t wanted = 777;
	struct clone_args args = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
	long child = syscall(SYS_clone3, &args, sizeof(args));

	if (child == 0)
		_exit(0);
	return child < 0;
}

static int dac_read_search(void)
{
	return open("/closed", O_RDONLY) < 0;
}

static int ipc_lock(void)
{
	static char byte;

	return setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0}) < 0 || mlock(&byte, 1) < 0;
}

static int ipc_owner(void)
{
	int id = shmget(IPC_PRIVATE, 1, 0);

	return id < 0 || shmctl(id, IPC_STAT, &(struct shmid_ds){0}) < 0;
}

/* No capability: it removes the segment whose id the link /segment holds. */
static int segment(void)
{
	char id[16] = "";

	return readlink("/segment", id, sizeof(id) - 1) < 0 ||
	       shmctl((int)strtol(id, NULL, 10), IPC_RMID, NULL) < 0;
}

static int lease(void)
{
	int fd = open("/anothers", O_RDONLY);

	return fd < 0 || fcntl(fd, F_SETLEASE, F_RDLCK) < 0;
}

static int linux_immutable(void)
{
	int fd = open("/shared", O_TMPFILE | O_RDWR, 0600);
	int flags = 0;

	return fd < 0 || ioctl(fd, FS_IOC_GETFLAGS, &flags) < 0 ||
	       ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_APPEND_FL}) < 0 ||
	       ioctl(fd, FS_IOC_SETFLAGS, &flags) < 0;
}

/* As ip and both kinds of iptables do. */
static int net_admin(void)
{
	struct ifreq loopback = {.ifr_name = "lo", .ifr_mtu = 1400};
	int fd = socket(AF_INET, SOCK_RAW, IPPROTO_RAW);

	return fd < 0 || ioctl(fd, SIOCSIFMTU, &loopback) < 0 ||
	       socket(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER) < 0;
}

/* Debian's kernels want SYS_ADMIN for every event, and answer EACCES. */
static int perfmon(void)
{
	struct perf_event_attr event = {PERF_TYPE_SOFTWARE, sizeof(event), PERF_COUNT_SW_CPU_CLOCK};

	return lacks(CAP_PERFMON) ||
	       (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0 && errno != EACCES);
}

static int sys_admin(void)
{
	return sethostname("x", 1) < 0 || syscall(SYS_mount, "x", "/mnt", "tmpfs", 0, NULL) < 0 ||
	       syscall(SYS_umount2, "/mnt", 0) < 0 || unshare(CLONE_NEWNS | CLONE_NEWNET) < 0;
}

static int sys_nice(void)
{
	return setpriority(PRIO_PROCESS, 0, -1) < 0 ||
	       sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) < 0;
}

/* Of a process that is closed to its own user. */
static int sys_ptrace(void)
{
	pid_t child = prctl(PR_SET_DUMPABLE, 0) < 0 ? -1 : fork();

	if (child == 0)
		pause();
	return child <= 0 || ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_EXITKILL) < 0;
}

static int sys_resource(void)
{
	return setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) < 0 ||
	       setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 65}) < 0;
}

static const struct power {
	const char *name;
	int (*use)(void);
	long call, argument; /* else this call; else, with `call` 0, the capability to have */
} powers[] = {
	{"AUDIT_CONTROL", NULL, 0, CAP_AUDIT_CONTROL},
	{"AUDIT_READ", audit_read},
	{"BLOCK_SUSPEND", NULL, 0, CAP_BLOCK_SUSPEND},
	{"BPF", bpf},
	{"CHECKPOINT_RESTORE", checkpoint_restore},
	{"DAC_READ_SEARCH", dac_read_search},
	{"IPC_LOCK", ipc_lock},
	{"IPC_OWNER", ipc_owner},
	{"LEASE", lease},
	{"LINUX_IMMUTABLE", linux_immutable},
	{"MAC_ADMIN", NULL, 0, CAP_MAC_ADMIN},
	{"MAC_OVERRIDE", NULL, 0, CAP_MAC_OVERRIDE},
	{"NET_ADMIN", net_admin},
	{"PERFMON", perfmon},
	{"SEGMENT", segment},
	{"SYSLOG", NULL, SYS_syslog, SYSLOG_SIZE_UNREAD},
	{"SYS_ADMIN", sys_admin},
	{"SYS_BOOT", NULL, SYS_reboot},
	{"SYS_MODULE", NULL, SYS_delete_module},
	{"SYS_NICE", sys_nice},
	{"SYS_PACCT", NULL, SYS_acct, 1},
	{"SYS_PTRACE", sys_ptrace},
	{"SYS_RAWIO", NULL, 0, CAP_SYS_RAWIO},
	{"SYS_RESOURCE", sys_resource},
	{"SYS_TIME", NULL, SYS_settimeofday},
	{"SYS_TTY_CONFIG", NULL, SYS_vhangup},
	{"WAKE_ALARM", NULL, SYS_timerfd_create, CLOCK_BOOTTIME_ALARM},
};

static int use(const struct power *power)
{
	if (power->use)
		return power->use();
	return power->call ? syscall(power->call, power->argument, 0, 0, 0) < 0
			   : lacks((int)power->argument);
}

/* In a session of its own, which has no terminal to hang up. */
static const char *outcome(const struct power *power)
{
	pid_t child = fork();
	int status = 0;

	if (child == 0)
		_exit(setsid() < 0 || use(power) ? errno : 0);
	if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return "died";
	return status ? strerrorname_np(WEXITSTATUS(status)) : "ok";
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		for (size_t n = 0; n < sizeof(powers) / sizeof(powers[0]); n++)
			if (strcmp(argv[i], powers[n].name) == 0)
				printf("%s %s\n", argv[i], outcome(&powers[n]));
	return 0;
}
