#include "rootfs/source.h"

#include <sys/stat.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "rootfs/mountfd.h"

static int fail_to_open(struct error *err)
{
	return fail_code(err, errno, "%s", errno_text(errno));
}

static int open_on_host(const struct mount *mount)
{
	if (mount->is_resolved)
		return open_resolving(AT_FDCWD, mount->source, O_PATH, 0, RESOLVE_NO_SYMLINKS);
	return open(mount->source, O_PATH | O_CLOEXEC);
}

int source_open(const struct mount_step *step, int inside, struct error *err)
{
	const struct file_identity *judged = &step->mount.judged;
	AUTO_CLOSE int source = step->source_in_root
					? inroot_open(inside, step->source_in_root, O_PATH)
					: open_on_host(&step->mount);
	struct stat status;

	if (source < 0)
		return fail_to_open(err);
	if (judged->known) {
		if (fstat(source, &status) < 0)
			return fail_errno(err, "stat");
		if (status.st_dev != judged->device || status.st_ino != judged->inode)
			return fail(err, "the source is no longer the file that the policy judged");
	}
	return fd_take(&source);
}

int source_clone(int source, const struct mount_step *step, struct error *err)
{
	int tree = mountfd_clone(source, step->options.bind);

	return tree < 0 ? fail_errno(err, "clone") : tree;
}
