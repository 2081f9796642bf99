/*
 * The config's seccomp profile. libseccomp compiles it, so that overlapping rules and multiplexed
 * calls mean what they mean under runc; its program is then read back one call at a time.
 */
#pragma once

#include "confine/decision.h"
#include "spec/seccomp.h"

struct config_filter;

/* `architectures` are libseccomp's tokens, with the native one among them. */
struct config_filter *config_filter_compile(struct arena *arena,
					    const struct filter_profile *profile,
					    const struct ids *architectures, struct error *err);

/* Adds every call number that may be treated unlike the one below it. */
void config_filter_edges(struct arena *arena, const struct config_filter *filter,
			 struct ids *edges);

/* What becomes of one call. As under runc, one above the profile's newest gets ENOSYS. */
struct decision *config_filter_decide(struct config_filter *filter, struct decisions *all,
				      uint32_t architecture, uint32_t number, struct error *err);

/* An action as a SECCOMP_RET_* value. */
uint32_t filter_verdict(int action, struct optional_u32 errno_ret);
