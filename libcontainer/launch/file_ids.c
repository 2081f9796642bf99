#include "launch/file_ids.h"

#include <linux/securebits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

int file_ids_set(uid_t uid, gid_t gid, struct error *err)
{
	int bits = prctl(PR_GET_SECUREBITS);

	if (bits < 0 || prctl(PR_SET_SECUREBITS, bits | SECBIT_NO_SETUID_FIXUP) < 0)
		return fail_errno(err, "keep the capabilities");
	setfsgid(gid);
	setfsuid(uid);
	if ((gid_t)setfsgid((gid_t)-1) != gid || (uid_t)setfsuid((uid_t)-1) != uid)
		return fail_code(err, EPERM, "the file-system ids cannot be changed");
	if (prctl(PR_SET_SECUREBITS, bits) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(err, "restore the secure bits");
	return 0;
}
