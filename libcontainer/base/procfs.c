#include "base/procfs.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"

static int mount_private_procfs(void)
{
	AUTO_CLOSE int context = fsopen("proc", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC,
		       MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
}

int procfs_open(struct error *err)
{
	AUTO_CLOSE int proc = mount_private_procfs();
	struct statfs status;

	if (proc >= 0)
		return fd_take(&proc);
	proc = open("/proc", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (proc < 0 || fstatfs(proc, &status) < 0)
		return fail_errno(err, "open /proc");
	if (status.f_type != PROC_SUPER_MAGIC)
		return fail(err, "/proc is not a procfs");
	return fd_take(&proc);
}

int procfs_open_file(int proc, const char *path, int flags)
{
	return open_resolving(proc, path, flags, 0,
			      RESOLVE_BENEATH | RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS);
}

int procfs_write(int proc, const char *path, const char *value, struct error *err)
{
	AUTO_CLOSE int fd = procfs_open_file(proc, path, O_WRONLY);

	if (fd < 0)
		return fail_errno(err, "open /proc/%s", path);
	if (write(fd, value, strlen(value)) < 0)
		return fail_errno(err, "write /proc/%s", path);
	return 0;
}
