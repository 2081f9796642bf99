/*
 * Usage: floor BUNDLE
 *
 * The kernel's share of starting the benchmark's bundle: the calls that its config asks for,
 * written out, with nothing parsed, checked or recorded. It runs /bin/true, and loads the filter
 * that the benchmark compiled into BUNDLE/filter.bpf. It is a yardstick and confines nothing
 * safely. docs/performance.md says what it leaves out.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MUST(call) must((call), #call)
#define INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define DOCKER_CAPABILITIES 0xa80425fbU

static const struct {
	const char *target, *type, *data;
	unsigned long flags;
} mounts[] = {
	{"proc", "proc", NULL, INERT},
	{"dev", "tmpfs", "mode=755,size=65536k", MS_NOSUID | MS_STRICTATIME},
	{"dev/pts", "devpts", "newinstance,ptmxmode=0666,mode=0620,gid=5", MS_NOSUID | MS_NOEXEC},
	{"sys", "sysfs", NULL, INERT | MS_RDONLY},
	{"dev/mqueue", "mqueue", NULL, INERT},
	{"dev/shm", "tmpfs", "mode=1777,size=67108864", INERT},
};
static const struct {
	const char *path;
	unsigned major, minor;
} devices[] = {
	{"dev/null", 1, 3},   {"dev/zero", 1, 5},    {"dev/full", 1, 7},
	{"dev/random", 1, 8}, {"dev/urandom", 1, 9}, {"dev/tty", 5, 0},
};
static const char *const links[][2] = {
	{"/proc/self/fd", "dev/fd"},	   {"/proc/self/fd/0", "dev/stdin"},
	{"/proc/self/fd/1", "dev/stdout"}, {"/proc/self/fd/2", "dev/stderr"},
	{"pts/ptmx", "dev/ptmx"},
};
static const char *const binds[][2] = {
	{"../resolv.conf", "etc/resolv.conf"},
	{"../hostname", "etc/hostname"},
	{"../hosts", "etc/hosts"},
};
static const char *const masked[] = {
	"proc/asound",	      "proc/acpi",	 "proc/kcore",	     "proc/keys",
	"proc/latency_stats", "proc/timer_list", "proc/timer_stats", "proc/sched_debug",
	"proc/scsi",	      "sys/firmware",
};
static const char *const read_only[] = {
	"proc/bus", "proc/fs", "proc/irq", "proc/sys", "proc/sysrq-trigger",
};

/* Each is the cgroup, and where the container sees it. */
static const char *const v2_cgroups[][2] = {{"/sys/fs/cgroup/floor", "sys/fs/cgroup"}};
static const char *const v1_cgroups[][2] = {
	{"/sys/fs/cgroup/pids/floor", "sys/fs/cgroup/pids"},
	{"/sys/fs/cgroup/memory/floor", "sys/fs/cgroup/memory"},
	{"/sys/fs/cgroup/devices/floor", "sys/fs/cgroup/devices"},
};

static struct {
	const char *const (*paths)[2];
	int fds[COUNT(v1_cgroups)];
	size_t count;
	bool v2;
} cgroups;

static int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static void put(int dir, const char *path, const char *value)
{
	int fd = must(openat(dir, path, O_WRONLY), path);

	must(write(fd, value, strlen(value)), path);
	close(fd);
}

static void make_cgroups(void)
{
	cgroups.v2 = access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0;
	cgroups.paths = cgroups.v2 ? v2_cgroups : v1_cgroups;
	cgroups.count = cgroups.v2 ? COUNT(v2_cgroups) : COUNT(v1_cgroups);
	for (size_t i = 0; i < cgroups.count; i++) {
		MUST(mkdir(cgroups.paths[i][0], 0755));
		cgroups.fds[i] = MUST(open(cgroups.paths[i][0], O_PATH | O_CLOEXEC));
	}
	put(cgroups.fds[0], "pids.max", "256");
	if (cgroups.v2) {
		put(cgroups.fds[0], "memory.max", "536870912");
		return;
	}
	put(cgroups.fds[1], "memory.limit_in_bytes", "536870912");
	put(cgroups.fds[2], "devices.deny", "a");
	for (size_t i = 0; i < COUNT(devices); i++) {
		char rule[32];

		MUST(snprintf(rule, sizeof(rule), "c %u:%u rwm", devices[i].major,
			      devices[i].minor));
		put(cgroups.fds[2], "devices.allow", rule);
	}
}

static void bind_read_only(const char *source, const char *target)
{
	if (mount(source, target, NULL, MS_BIND, NULL) < 0 && errno == ENOENT)
		return;
	MUST(mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY | INERT, NULL));
}

static void fill_root(void)
{
	for (size_t i = 0; i < COUNT(mounts); i++) {
		if (strchr(mounts[i].target, '/'))
			MUST(mkdir(mounts[i].target, 0755));
		MUST(mount(mounts[i].type, mounts[i].target, mounts[i].type, mounts[i].flags,
			   mounts[i].data));
	}
	if (!cgroups.v2)
		MUST(mount("tmpfs", "sys/fs/cgroup", "tmpfs", INERT, "mode=755"));
	for (size_t i = 0; i < cgroups.count; i++) {
		if (!cgroups.v2)
			MUST(mkdir(cgroups.paths[i][1], 0755));
		bind_read_only(cgroups.paths[i][0], cgroups.paths[i][1]);
	}
	for (size_t i = 0; i < COUNT(binds); i++)
		MUST(mount(binds[i][0], binds[i][1], NULL, MS_BIND | MS_REC, NULL));
	for (size_t i = 0; i < COUNT(devices); i++)
		MUST(mknod(devices[i].path, S_IFCHR | 0666,
			   makedev(devices[i].major, devices[i].minor)));
	for (size_t i = 0; i < COUNT(links); i++)
		MUST(symlink(links[i][0], links[i][1]));
}

static void seal_root(void)
{
	for (size_t i = 0; i < COUNT(read_only); i++)
		bind_read_only(read_only[i], read_only[i]);
	for (size_t i = 0; i < COUNT(masked); i++)
		if (mount("dev/null", masked[i], NULL, MS_BIND, NULL) < 0 && errno != ENOENT)
			MUST(mount("tmpfs", masked[i], "tmpfs", MS_RDONLY, NULL));
	MUST(syscall(SYS_pivot_root, ".", "."));
	MUST(umount2(".", MNT_DETACH));
}

static void set_up_network(void)
{
	struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
	int fd = MUST(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));

	MUST(ioctl(fd, SIOCSIFFLAGS, &loopback));
	put(AT_FDCWD, "proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
	put(AT_FDCWD, "proc/sys/net/ipv4/ping_group_range", "0 2147483647");
}

static void drop_privileges(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct sets[2] = {{DOCKER_CAPABILITIES, DOCKER_CAPABILITIES, 0}};
	const gid_t groups[] = {0, 10};

	for (unsigned long cap = 0; cap <= CAP_LAST_CAP; cap++)
		if (!((unsigned long long)DOCKER_CAPABILITIES >> cap & 1))
			MUST(prctl(PR_CAPBSET_DROP, cap, 0, 0, 0));
	MUST(setgroups(COUNT(groups), groups));
	MUST(syscall(SYS_capset, &header, sets));
}

static void become_container(void)
{
	static struct sock_filter code[BPF_MAXINSNS];
	int fd = MUST(open("filter.bpf", O_RDONLY | O_CLOEXEC));
	struct sock_fprog filter = {MUST(read(fd, code, sizeof(code))) / sizeof(code[0]), code};

	/* A thread that moves itself waits for no RCU grace period. */
	for (size_t i = 0; !cgroups.v2 && i < cgroups.count; i++)
		put(cgroups.fds[i], "tasks", "0");
	umask(0);
	MUST(sethostname("bench", strlen("bench")));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL));
	MUST(mount("rootfs", "rootfs", NULL, MS_BIND | MS_REC, NULL));
	MUST(chdir("rootfs"));
	fill_root();
	set_up_network();
	seal_root();
	MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
	drop_privileges();
	MUST(execl("/bin/true", "true", NULL));
}

int main(int argc, char **argv)
{
	struct clone_args args = {
		.flags = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWPID | CLONE_NEWIPC,
		.exit_signal = SIGCHLD,
	};
	int status;

	if (argc != 2)
		errx(2, "usage: floor BUNDLE");
	MUST(chdir(argv[1]));
	make_cgroups();
	if (cgroups.v2) {
		args.flags |= CLONE_INTO_CGROUP;
		args.cgroup = cgroups.fds[0];
	}
	if (MUST(syscall(SYS_clone3, &args, sizeof(args))) == 0)
		become_container();
	MUST(wait(&status));
	for (size_t i = 0; i < cgroups.count; i++)
		MUST(rmdir(cgroups.paths[i][0]));
	return status != 0;
}
