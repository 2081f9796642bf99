/*
 * The keeper's answer to a call with a set-uid or set-gid mode, in a container that can write
 * where host users reach. Such a mode is harmless on a directory, and on any file that no host
 * user can get to. Only on the other regular files is it refused.
 *
 * The kernel is never told to go on with the call, since the caller could have changed what its
 * path leads to by then. A helper process takes on the caller's rights, resolves the path once,
 * and makes the call itself on the descriptor that it judged.
 */
#pragma once

#include <linux/capability.h>
#include <linux/seccomp.h>

#include "keeper/charge.h"

/* What the keeper must keep, so that its helper can look into any caller and take its place. */
#define SET_ID_CAPABILITIES                                                                        \
	(1ULL << CAP_DAC_OVERRIDE | 1ULL << CAP_DAC_READ_SEARCH | 1ULL << CAP_FOWNER |             \
	 1ULL << CAP_FSETID | 1ULL << CAP_SETGID | 1ULL << CAP_SETUID | 1ULL << CAP_SYS_CHROOT |   \
	 1ULL << CAP_SYS_PTRACE | 1ULL << CAP_SYS_ADMIN)

struct set_id;

/*
 * Notes which mounts below `root` no host user can reach. Call it before the workload runs, which
 * could move them. A mount that cannot be examined counts as reachable. Keeps no descriptor.
 */
struct set_id *set_id_survey(struct arena *arena, const struct charge *charge, int root) NEVER_NULL;

/*
 * Answers `request`, for which verdict_set_id_call() gave `call`. Returns whether the policy
 * refused it. It waits for the helper for a second at most, and never past `deadline`; one that a
 * slow file system holds up answers later by itself. `proc` is a procfs of our own pid namespace.
 */
bool set_id_answer(struct set_id *set_id, int call, int proc, int listener,
		   const struct seccomp_notif *request, uint64_t deadline);
