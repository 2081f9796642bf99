#include "test.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/fd.h"
#include "keeper/set_id_mounts.h"

/* At a process's own root ".." leads nowhere, as it does on the mounts of a dead container. */
TEST(a_mount_whose_way_up_ends_early_counts_as_reachable)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);
	struct hardening hardening = {0};
	const struct spec spec = {0};
	struct hidden_mounts hidden;

	strings_add(arena, &hardening.scratch_paths, "/proc");
	hidden = hidden_mounts_find(arena, &spec, &hardening, root);
	assert_true(hidden_mounts_hold(&hidden, proc));

	if (unshare(CLONE_NEWUSER) < 0)
		skip(); /* ordinary users cannot make user namespaces here */
	assert_int_equal(chroot("/proc"), 0);
	alarm(10);
	hidden = hidden_mounts_find(arena, &spec, &hardening, root);
	alarm(0);
	assert_true(fchdir(root) == 0 && chroot(".") == 0);
	assert_false(hidden_mounts_hold(&hidden, proc));
}

RUN_TESTS(cmocka_unit_test(a_mount_whose_way_up_ends_early_counts_as_reachable))
