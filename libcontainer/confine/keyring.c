/* A session keyring of the container's own, so that it does not possess its caller's keys. */
#include <linux/keyctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/procfs.h"
#include "confine/confinement.h"

/* All for the possessor; for the owner view, read, link and search, by which `exec` finds it. */
#define KEYRING_PERMISSIONS 0x3f1b0000L

static int join_keyring(const struct confinement *confinement, struct error *err)
{
	long keyring = syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, confinement->keyring_name);

	/* A kernel without keyrings has none to inherit. */
	if (keyring < 0)
		return errno == ENOSYS ? 0 : fail_errno(err, "unable to join session keyring");
	if (!confinement->request.is_exec &&
	    syscall(SYS_keyctl, KEYCTL_SETPERM, (long)KEY_SPEC_SESSION_KEYRING,
		    KEYRING_PERMISSIONS) < 0)
		return fail_errno(err, "set the session keyring's permissions");
	return 0;
}

int confine_keyring(const struct confinement *confinement, int proc, struct error *err)
{
	const char *label = confinement->request.process->selinux_label;

	if (!confinement->request.new_keyring)
		return 0;
	if (label && procfs_write(proc, "thread-self/attr/keycreate", label, err) < 0)
		return fail_context(err, "label the session keyring \"%s\"", label);
	if (join_keyring(confinement, err) < 0)
		return -1;
	return label ? procfs_write(proc, "thread-self/attr/keycreate", "", err) : 0;
}
