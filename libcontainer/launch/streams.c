#include "launch/streams.h"

#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"

static bool lies_on(int fd, long magic)
{
	struct statfs status;

	return fstatfs(fd, &status) == 0 && status.f_type == magic;
}

static bool is_null_device(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) &&
	       status.st_rdev == makedev(1, 3);
}

int terminal_open(int root, struct console_size size, struct terminal *terminal, struct error *err)
{
	const struct winsize window = {(unsigned short)size.height, (unsigned short)size.width};
	AUTO_CLOSE int devpts = inroot_open(root, "/dev/pts", O_PATH | O_DIRECTORY);
	AUTO_CLOSE int master = -1;
	AUTO_CLOSE int peer = -1;
	unsigned number;

	if (devpts < 0 || !lies_on(devpts, DEVPTS_SUPER_MAGIC))
		return fail(err, "process.terminal: no devpts is mounted on /dev/pts");
	master = open_resolving(devpts, "ptmx", O_RDWR | O_NOCTTY, 0,
				RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS);
	if (master < 0 || ioctl(master, TIOCSPTLCK, &(int){0}) < 0 ||
	    ioctl(master, TIOCGPTN, &number) < 0 ||
	    (size.height && size.width && ioctl(master, TIOCSWINSZ, &window) < 0) ||
	    (peer = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
		return fail_errno(err, "process.terminal: open /dev/pts/ptmx");
	*terminal = (struct terminal){fd_take(&master), fd_take(&peer), number};
	return 0;
}

int terminal_adopt(int peer, uint32_t owner, struct error *err)
{
	/* An owner that is not mapped is EINVAL here, and gets its own error with the credentials.
	 */
	if ((fchown(peer, owner, (gid_t)-1) < 0 && errno != EINVAL) ||
	    ioctl(peer, TIOCSCTTY, 0) < 0)
		return fail_errno(err, "process.terminal: take the terminal");
	for (int fd = 0; fd < 3; fd++)
		if (dup2(peer, fd) < 0)
			return fail_errno(err, "process.terminal: dup2");
	return 0;
}

int stdio_replace_null(bool required, struct error *err)
{
	AUTO_CLOSE int null = -1;

	for (int fd = 0; fd < 3; fd++) {
		if (!is_null_device(fd))
			continue;
		if (null < 0)
			null = open_resolving(AT_FDCWD, "/dev/null", O_RDWR | O_NOCTTY | O_NONBLOCK,
					      0, RESOLVE_NO_MAGICLINKS);

		if (null < 0 || !is_null_device(null))
			return required ? fail(err,
					       "the container's /dev/null is not the null device")
					: 0;
		if (fcntl(null, F_SETFL, 0) < 0 || dup2(null, fd) < 0)
			return fail_errno(err, "open the container's /dev/null");
	}
	return 0;
}

int stdio_give_pipes(const int stdio[3], uint32_t owner, struct error *err)
{
	/* EPERM: a rootless caller may not give files away. */
	for (int i = 0; i < 3; i++)
		if (lies_on(stdio[i], PIPEFS_MAGIC) && fchown(stdio[i], owner, (gid_t)-1) < 0 &&
		    errno != EPERM)
			return fail_errno(err, "give the container its descriptor %d", i);
	return 0;
}

bool stdio_is_passable(int fd)
{
	return lies_on(fd, PIPEFS_MAGIC) || lies_on(fd, SOCKFS_MAGIC) || is_null_device(fd);
}
