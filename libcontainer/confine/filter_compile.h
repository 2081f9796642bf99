/*
 * The config's profile and the policy's, as one short program: a binary search over ranges of call
 * numbers that are treated alike. It decides as the kernel would with the policy's filter loaded
 * after the config's. One program loads faster than two, and the config cannot refuse the second.
 */
#pragma once

#include "confine/filter_program.h"
#include "policy/hardening.h"

/*
 * `profile` may be NULL, and so may the policy's. `listened_to` says that the program will be
 * loaded with a listener of ours. Loads libseccomp.
 */
int filter_compile(struct arena *arena, const struct filter_profile *profile,
		   const struct syscall_policy *policy, bool listened_to,
		   struct bpf_program *program, struct error *err);
