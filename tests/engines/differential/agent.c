/* Carries out the operations on its command line. Each returns 0, or -1 with errno set. */
#include "agent.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_WORDS = 6 };

static int current;
static bool imitates_remap;

void begin_line(void)
{
	printf("@%d ", current);
}

static long number(const char *text)
{
	return strtol(text, NULL, 0);
}

/*
 * A write clears a file's set-id bits unless the writer has CAP_FSETID on the host, which a
 * remapped root never has. This makes any root such a writer, until the operation ends.
 */
static void write_as_remapped(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (!imitates_remap || syscall(SYS_capget, &header, sets) < 0)
		return;
	sets[0].effective &= ~CAP_TO_MASK(CAP_FSETID);
	syscall(SYS_capset, &header, sets);
}

static int put(const char *path, int flags, mode_t mode, off_t offset, const char *text)
{
	/* The mode of a new file is not a matter of writing. */
	if (access(path, F_OK) == 0)
		write_as_remapped();
	int fd = open(path, O_WRONLY | O_NONBLOCK | flags, mode);
	if (fd < 0)
		return -1;
	write_as_remapped();
	ssize_t written = pwrite(fd, text, strlen(text), offset);
	return close(fd) < 0 || written < 0 ? -1 : 0;
}

/* PATH MODE TEXT */
static int write_file(char **word)
{
	return put(word[0], O_CREAT | O_TRUNC, number(word[1]), 0, word[2]);
}

/* PATH TEXT */
static int append(char **word)
{
	return put(word[0], O_APPEND, 0, 0, word[1]);
}

/* PATH OFFSET TEXT */
static int write_at(char **word)
{
	return put(word[0], O_CREAT, 0644, number(word[1]), word[2]);
}

/* PATH SIZE */
static int resize(char **word)
{
	write_as_remapped();
	return truncate(word[0], number(word[1]));
}

/* PATH MODE */
static int make_directory(char **word)
{
	return mkdir(word[0], number(word[1]));
}

/* PATH MODE, which includes the type. A device is the null device. */
static int make_node(char **word)
{
	return mknod(word[0], number(word[1]), makedev(1, 3));
}

/* PATH MODE */
static int set_mode(char **word)
{
	return chmod(word[0], number(word[1]));
}

/* PATH UID GID */
static int set_owner(char **word)
{
	return lchown(word[0], number(word[1]), number(word[2]));
}

/* PATH SECONDS */
static int set_time(char **word)
{
	struct timespec times[] = {{number(word[1]), 0}, {number(word[1]), 0}};

	return utimensat(AT_FDCWD, word[0], times, AT_SYMLINK_NOFOLLOW);
}

/* PATH NAME TEXT */
static int set_attribute(char **word)
{
	return lsetxattr(word[0], word[1], word[2], strlen(word[2]), 0);
}

/* PATH NAME */
static int remove_attribute(char **word)
{
	return lremovexattr(word[0], word[1]);
}

/* PATH, which gets cap_net_bind_service+ep. */
static int set_capability(char **word)
{
	static const char value[20] = {1, 0, 0, 2, 0, 4};

	return lsetxattr(word[0], "security.capability", value, sizeof(value), 0);
}

/* OLD NEW */
static int hard_link(char **word)
{
	return link(word[0], word[1]);
}

/* PATH TARGET */
static int symbolic_link(char **word)
{
	return symlink(word[1], word[0]);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *position)
{
	(void)status, (void)position;
	return kind == FTW_DP || kind == FTW_DNR ? rmdir(path) : unlink(path);
}

/* PATH, and all below it. */
static int remove_tree(char **word)
{
	return nftw(word[0], remove_one, 16, FTW_PHYS | FTW_DEPTH);
}

static int copy_status(const char *from, const struct stat *status, const char *to)
{
	char names[4096], value[256];
	struct timespec times[] = {status->st_atim, status->st_mtim};
	ssize_t total = listxattr(from, names, sizeof(names));

	for (char *name = names; name < names + total; name += strlen(name) + 1) {
		ssize_t length = getxattr(from, name, value, sizeof(value));

		if (length < 0 || setxattr(to, name, value, length, 0) < 0)
			return -1;
	}
	if (chown(to, status->st_uid, status->st_gid) < 0 || chmod(to, status->st_mode) < 0)
		return -1;
	return utimensat(AT_FDCWD, to, times, 0);
}

/* An overlay may refuse to rename a directory of the image. This has the same outcome. */
static int move_piecemeal(const char *from, const char *to) // NOLINT(misc-no-recursion)
{
	char source[PATH_MAX], target[PATH_MAX];
	struct dirent **entries;
	struct stat status;
	int result = 0;

	if (rename(from, to) == 0)
		return 0;
	if (errno != EXDEV || lstat(from, &status) < 0 || mkdir(to, 0700) < 0)
		return -1;
	int count = scandir(from, &entries, NULL, alphasort);
	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		snprintf(source, sizeof(source), "%s/%s", from, name);
		snprintf(target, sizeof(target), "%s/%s", to, name);
		if (result == 0 && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			result = move_piecemeal(source, target);
		free(entries[i]);
	}
	free(entries);
	return result < 0 || copy_status(from, &status, to) < 0 ? -1 : rmdir(from);
}

/* OLD NEW */
static int rename_file(char **word)
{
	return rename(word[0], word[1]);
}

/* OLD NEW, within one mount. Says "piecemeal" if the kernel left the work to the caller. */
static int move_directory(char **word)
{
	if (rename(word[0], word[1]) == 0)
		return 0;
	if (errno != EXDEV)
		return -1;
	begin_line();
	puts("piecemeal");
	if (getuid() == 0 && seteuid(0) < 0)
		return -1;
	return move_piecemeal(word[0], word[1]);
}

static const struct operation {
	const char *name;
	int words;
	int (*run)(char **word);
} operations[] = {
	{"append", 2, append},
	{"chmod", 2, set_mode},
	{"chown", 3, set_owner},
	{"link", 2, hard_link},
	{"list", 1, list},
	{"look", 1, look},
	{"mkdir", 2, make_directory},
	{"mknod", 2, make_node},
	{"move", 2, move_directory},
	{"remove", 1, remove_tree},
	{"removexattr", 2, remove_attribute},
	{"rename", 2, rename_file},
	{"setcap", 1, set_capability},
	{"setxattr", 3, set_attribute},
	{"symlink", 2, symbolic_link},
	{"touch", 2, set_time},
	{"truncate", 2, resize},
	{"write", 3, write_file},
	{"write-at", 3, write_at},
};

/* The way from another user to root gives back every capability. */
static int become(uid_t user)
{
	if (geteuid() == 0 && seteuid(1) < 0)
		return -1;
	return seteuid(getuid()) < 0 || setegid(user) < 0 ? -1 : seteuid(user);
}

static int perform(char *text)
{
	char *word[MOST_WORDS];
	int count = 0;

	while (text && count < MOST_WORDS)
		word[count++] = strsep(&text, " ");
	for (size_t i = 0; count > 2 && i < sizeof(operations) / sizeof(*operations); i++)
		if (!strcmp(word[1], operations[i].name) && count == 2 + operations[i].words)
			return become(number(word[0])) < 0 ? -1 : operations[i].run(word + 2);
	fprintf(stderr, "agent: operation %d is not known\n", current);
	exit(2);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		sigset_t signals;

		sigemptyset(&signals);
		sigaddset(&signals, SIGTERM);
		sigprocmask(SIG_BLOCK, &signals, NULL);
		while (sigwaitinfo(&signals, NULL) < 0)
			continue;
		return 0;
	}
	imitates_remap = !strcmp(argv[1], "--imitate-remap");
	argc -= imitates_remap;
	argv += imitates_remap;
	umask(0);
	if (getuid() == 0 && setgroups(0, NULL) < 0)
		return 2;
	for (current = 0; current < argc - 1; current++) {
		const char *result = perform(argv[current + 1]) < 0 ? strerrorname_np(errno) : "ok";

		begin_line();
		puts(result);
	}
	return 0;
}
