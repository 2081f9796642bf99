/*
 * A policy's profile, from seccomp-profiles/. These are OCI profiles with two things pinned down
 * that the format leaves open. The first rule that matches decides. And every condition is a masked
 * comparison within an argument's low 32 bits, which are all that the kernel reads of an int.
 */
#pragma once

#include "confine/decision.h"
#include "policy/hardening.h"

struct policy_filter;

/* The JSON of a built-in profile. The error names the nearest one. */
const char *policy_profile_text(const char *name, struct error *err);

/* Fails for a name in `allow` that is no system call. libseccomp must be loaded. */
struct policy_filter *policy_filter_compile(struct arena *arena,
					    const struct syscall_policy *policy,
					    enum listening listening, struct error *err);

/* Whether a call stays shut though `allow` names it: it keeps a mode where no filter can look. */
bool policy_filter_withholds(const struct syscall_policy *policy, const char *name);

/* Adds every call number that may be treated unlike the one below it. */
void policy_filter_edges(struct arena *arena, struct ids *edges);

/* What becomes of one call, given what the config's filter, `below`, makes of it. */
struct decision *policy_filter_decide(const struct policy_filter *filter, struct decisions *all,
				      uint32_t architecture, uint32_t number,
				      struct decision *below) NEVER_NULL;
