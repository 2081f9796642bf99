/*
 * A copy of the caller that is born in its cgroup. That spares the kernel's slow move between v2
 * cgroups, but has two ways to fail, and after either the child moves itself:
 *
 * - A seccomp filter around the runtime, such as Docker's, denies clone3().
 * - A kernel without commit 8e3599202166 kills the child at birth once cgroup.kill has been
 *   written to the caller's cgroup or the child's. Only the caller can notice that.
 */
#pragma once

#include "cgroup/cgroup.h"

/* As fork(), with CLONE_NEW* flags or CLONE_PARENT. The child must call cgroup_entry_join(). */
pid_t birth_clone(int flags, struct cgroup_entry *entry, struct error *err);

/* Changes the entry so that the next child is born in the caller's cgroup, and moves itself. */
int birth_outside(struct cgroup_entry *entry, struct error *err);
