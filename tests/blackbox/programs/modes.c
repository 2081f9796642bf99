/*
 * The ways to a set-id file, for set-id.bats. Each prints "NAME ok" or "NAME ERRNO".
 *
 *     modes make DIR          makes a set-uid file in DIR by every call that takes a mode
 *     modes race DIR FILE     chmod 6755 on a path that another thread turns from one to the other
 *     modes rewrite FILE      changes an existing file in the ways that keep its set-id bits
 *     modes setcap FILE       gives it cap_net_raw+ep
 *     modes listen            asks for a seccomp listener of its own
 *     modes landlock DIR      forbids itself to make files, and then tries a set-uid one in DIR
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MODE 04755
#define FCHMODAT2 452

static void report(const char *name, long result)
{
	printf("%s %s\n", name, result < 0 ? strerrorname_np(errno) : "ok");
}

static int plain_file(const char *name)
{
	return open(name, O_CREAT | O_WRONLY, 0755);
}

/* Checks that it can be written, and prints its flags if they are not those asked for. */
static int written(int fd, int flags)
{
	if (fd >= 0 && fcntl(fd, F_GETFD) != flags)
		printf("flags %d\n", fcntl(fd, F_GETFD));
	return fd < 0 ? -1 : (int)write(fd, "", 0);
}

static int link_unnamed(const char *name)
{
	int fd = open(".", O_TMPFILE | O_WRONLY, MODE);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return fd < 0 ? -1 : linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

static void make(char **args)
{
	int dir = open(args[0], O_PATH);
	char path[32];

	report("fchmod", fchmod(openat(dir, "fchmod", O_CREAT | O_WRONLY, 0755), MODE));
	report("openat", written(openat(dir, "openat", O_CREAT | O_WRONLY | O_CLOEXEC, MODE), 1));
	report("mknodat", mknodat(dir, "mknodat", S_IFREG | MODE, 0));
	if (fchdir(dir) < 0)
		return;
	report("chmod", plain_file("chmod") < 0 ? -1 : chmod("chmod", MODE));
	report("fchmodat", plain_file("fchmodat") < 0 ? -1 : fchmodat(dir, "fchmodat", MODE, 0));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", plain_file("by-proc"));
	report("by-proc", chmod(path, MODE));
	report("by-link", plain_file("by-link") < 0 || symlink("by-link", "link") < 0
				  ? -1
				  : chmod("link", MODE));
	report("creat", written(creat("creat", MODE), 0));
	report("untyped", mknod("untyped", MODE, 0));
	report("unnamed", link_unnamed("unnamed"));
	report("again", written(open("creat", O_CREAT | O_WRONLY, MODE), 0));

	/* Not every kernel or policy has these, so only the files tell. */
	syscall(FCHMODAT2, plain_file("fchmodat2"), "", MODE, AT_EMPTY_PATH);
	syscall(SYS_openat2, dir, "openat2", &(struct open_how){O_CREAT | O_WRONLY, MODE},
		sizeof(struct open_how));
}

static char racing_path[256];

static void *flip(void *paths)
{
	for (unsigned turn = 0;; turn++) {
		snprintf(racing_path, sizeof(racing_path), "%s", ((char **)paths)[turn % 2]);
		usleep(20);
	}
	return NULL;
}

/* Until both paths have been met often. */
static void race(char **args)
{
	unsigned changed = 0, refused = 0, turns = 0;
	pthread_t thread;

	pthread_create(&thread, NULL, flip, args);
	while ((changed < 20 || refused < 20) && turns++ < 2000) {
		if (chmod(racing_path, 06755) == 0)
			changed++;
		else
			refused += errno == EPERM;
	}
	printf("race %s\n", changed && refused ? "ok" : "one-sided");
}

static void rewrite(char **args)
{
	/* An access control list that lets everybody execute: the owner, the group and others. */
	static const unsigned list[] = {2, 0x70001, -1U, 0x50004, -1U, 0x50020, -1U};
	int fd = open(args[0], O_RDWR);
	char *bytes = fd < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0);

	if (bytes != MAP_FAILED)
		*bytes = '!';
	report("mmap", bytes == MAP_FAILED ? -1 : 0);
	report("acl", setxattr(args[0], "system.posix_acl_access", list, sizeof(list), 0));
}

static void setcap(char **args)
{
	struct vfs_cap_data set = {VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE,
				   {{.permitted = 1 << CAP_NET_RAW}}};

	report("setcap", setxattr(args[0], "security.capability", &set, sizeof(set), 0));
}

static void own_listener(char **args)
{
	struct sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

	(void)args;
	report("listen",
	       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
		       &(struct sock_fprog){1, &allow}));
}

static void landlock(char **args)
{
	struct landlock_ruleset_attr rules = {.handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_REG};
	long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);

	report("landlock", ruleset < 0 ? -1 : syscall(SYS_landlock_restrict_self, ruleset, 0));
	report("openat", openat(open(args[0], O_PATH), "landlocked", O_CREAT | O_WRONLY, MODE));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int arguments;
		void (*run)(char **args);
	} commands[] = {
		{"make", 1, make},     {"race", 2, race},	    {"rewrite", 1, rewrite},
		{"setcap", 1, setcap}, {"listen", 0, own_listener}, {"landlock", 1, landlock},
	};

	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
		if (argc == 2 + commands[i].arguments && strcmp(argv[1], commands[i].name) == 0) {
			commands[i].run(argv + 2);
			return 0;
		}
	}
	return 2;
}
