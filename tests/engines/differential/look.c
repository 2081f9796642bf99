/* Describes files, a line for each: the path, then fields of the form KEY=VALUE. */
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

static void print_contents(const char *path, const struct stat *status)
{
	static uint64_t block[8192];
	uint64_t hash = 0;
	ssize_t length = -1;
	int fd = open(path, O_RDONLY);

	while (fd >= 0 && (length = read(fd, block, sizeof(block) - sizeof(*block))) > 0) {
		memset((char *)block + length, 0, sizeof(*block));
		for (ssize_t i = 0; i * 8 < length; i++)
			hash = ((hash << 5 | hash >> 59) ^ block[i]) * 0x100000001b3;
	}
	if (length < 0)
		printf(" contents=%s", strerrorname_np(errno));
	else
		printf(" contents=%jx", (uintmax_t)hash);
	if (fd >= 0)
		close(fd);
	/* File systems round differently, so only a large hole counts. */
	printf(" size=%jd holes=%s", (intmax_t)status->st_size,
	       status->st_size - status->st_blocks * 512 > 64L * 1024 ? "yes" : "no");
}

static void print_attributes(const char *path)
{
	char names[4096];
	unsigned char value[256];
	ssize_t total = llistxattr(path, names, sizeof(names));

	for (char *name = names; name < names + total; name += strlen(name) + 1) {
		ssize_t length = lgetxattr(path, name, value, sizeof(value));

		printf(" %s=%s", name, length < 0 ? strerrorname_np(errno) : "");
		for (ssize_t i = 0; i < length; i++)
			printf("%02x", value[i]);
	}
}

static void describe(const char *path, const struct stat *status)
{
	char target[PATH_MAX] = "";

	begin_line();
	printf("%s mode=%o owner=%u:%u time=%jd device=%ju", path, status->st_mode, status->st_uid,
	       status->st_gid, (intmax_t)status->st_mtime, (uintmax_t)status->st_dev);
	if (!S_ISDIR(status->st_mode))
		printf(" links=%ju inode=%ju", (uintmax_t)status->st_nlink,
		       (uintmax_t)status->st_ino);
	if (S_ISREG(status->st_mode))
		print_contents(path, status);
	if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode))
		printf(" node=%u:%u", major(status->st_rdev), minor(status->st_rdev));
	if (readlink(path, target, sizeof(target) - 1) > 0)
		printf(" target=%s", target);
	print_attributes(path);
	putchar('\n');
}

int look(char **word)
{
	struct stat status;

	if (lstat(word[0], &status) < 0)
		return -1;
	describe(word[0], &status);
	return 0;
}

static int visit(const char *path, const struct stat *status, int kind, struct FTW *position)
{
	(void)position;
	if (!strcmp(path, "/dev") || !strcmp(path, "/proc") || !strcmp(path, "/sys"))
		return FTW_SKIP_SUBTREE;
	if (kind == FTW_NS) {
		begin_line();
		printf("%s status=unknown\n", path);
	} else {
		describe(path, status);
	}
	return FTW_CONTINUE;
}

int list(char **word)
{
	return nftw(word[0], visit, 16, FTW_PHYS | FTW_ACTIONRETVAL);
}
