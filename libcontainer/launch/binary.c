#include "launch/binary.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/number.h"
#include "base/path.h"
#include "rootfs/mountfd.h"

#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

static bool is_protected(int binary)
{
	struct statvfs mount;
	int seals;

	if (fstatvfs(binary, &mount) == 0 && (mount.f_flag & ST_RDONLY))
		return true;
	seals = fcntl(binary, F_GET_SEALS);
	return seals >= 0 && (seals & SEALS) == SEALS;
}

/* A mount in no namespace, which nobody can make writable again. */
static int open_read_only_view(int binary)
{
	AUTO_CLOSE int view = mountfd_clone(binary, REACH_TOP);

	if (view < 0 ||
	    mountfd_set_flags(view, REACH_TOP, (struct mount_flags){.set = MS_RDONLY}) < 0)
		return -1;
	return fd_take(&view);
}

static int open_sealed_copy(int binary)
{
	AUTO_CLOSE int copy = memfd_create("redoubt", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	ssize_t copied = -1;

	while (copy >= 0 && (copied = sendfile(copy, binary, NULL, GIB)) > 0)
		continue;
	return copied < 0 || fcntl(copy, F_ADD_SEALS, SEALS) < 0 ? -1 : fd_take(&copy);
}

static int is_exposed(const struct host *host, bool remapped, char **argv, struct error *err)
{
	AUTO_CLOSE int binary = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (binary < 0 || fstat(binary, &status) < 0)
		return fail_errno(err, "open /proc/self/exe");

	/* A remapped container owns no file of the host's, and a rootless one only its caller's. */
	if (!(status.st_mode & (S_IWGRP | S_IWOTH)) &&
	    (host->privileged ? remapped : status.st_uid != host->uid))
		return 0;
	if (!is_protected(binary))
		return 1;

	/* An exec by descriptor has named the process after the descriptor. */
	if (argv)
		prctl(PR_SET_NAME, path_name(argv[0]));
	return 0;
}

int binary_protect(const struct host *host, bool remapped, char **argv, struct error *err)
{
	int exposed = is_exposed(host, remapped, argv, err);
	AUTO_CLOSE int binary = exposed > 0 ? open("/proc/self/exe", O_RDONLY | O_CLOEXEC) : -1;
	AUTO_CLOSE int view = binary < 0 ? -1 : open_read_only_view(binary);

	if (exposed <= 0)
		return exposed;
	if (!argv)
		return fail_code(err, EPERM, "the container could write the runtime's binary");
	if (view < 0 && binary >= 0)
		view = open_sealed_copy(binary);
	if (view >= 0 && is_protected(view))
		execveat(view, "", argv, environ, AT_EMPTY_PATH);
	return fail_errno(err, "run from a read-only view of the binary");
}
