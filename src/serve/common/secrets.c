#include "serve/common/secrets.h"

#include <grp.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"

static bool is_private(const struct stat *status)
{
	const struct group *group;

	if (status->st_mode & (S_IROTH | S_IWOTH))
		return false;
	if (!(status->st_mode & (S_IRGRP | S_IWGRP)) || status->st_gid == 0)
		return true;
	group = getgrnam("ssl-cert");
	return group && group->gr_gid == status->st_gid && !(status->st_mode & S_IWGRP);
}

/* With an access control list, the group's bits are the most that the users it names may do. */
static bool is_shared_by_list(int fd, const struct stat *status)
{
	return status->st_mode & (S_IRGRP | S_IWGRP) &&
	       fgetxattr(fd, "system.posix_acl_access", NULL, 0) > 0;
}

int secret_read(const char *path, struct text *out, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open");
	if (S_ISREG(status.st_mode) && !is_private(&status))
		return fail_code(err, EPERM,
				 "other users can read or change it, since its mode is %04o; run "
				 "\"chmod 600\" on it",
				 status.st_mode & 07777);
	if (S_ISREG(status.st_mode) && is_shared_by_list(fd, &status))
		return fail_code(err, EPERM,
				 "other users can read or change it, through its access control "
				 "list; run \"chmod 600\" on it");
	return file_read_fd(fd, MIB, out, err);
}
