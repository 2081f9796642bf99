/*
 * The config's profile and the policy's, as one short program: a binary search over ranges of call
 * numbers that are treated alike. It decides as the kernel would with the policy's filter loaded
 * after the config's. One program loads faster than two, and the config cannot refuse the second.
 */
#pragma once

#include "confine/filter_program.h"
#include "policy/hardening.h"

/* `profile` may be NULL, and so may the policy's. Loads libseccomp. */
int filter_compile(struct arena *arena, const struct filter_profile *profile,
		   const struct syscall_policy *policy, enum listening listening,
		   struct bpf_program *program, struct error *err);
