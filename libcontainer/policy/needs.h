/*
 * What else a refused thing needs. Lifting its refusal lets a container start, but another layer
 * may still make the thing useless: NET_ADMIN does nothing for a remapped root.
 */
#pragma once

#include "policy/binds.h"
#include "policy/pass.h"

enum need {
	NEED_ROOT = 1 << 0,	/* "non_root": false */
	NEED_HOST_IDS = 1 << 1, /* "remap": false */
	NEED_APPARMOR = 1 << 2, /* the config's profile, in place of ours */
	NEED_NESTING = 1 << 3,
	NEED_TRAFFIC = 1 << 4,
	NEED_MKNOD = 1 << 5,
	NEED_NET_RAW = 1 << 6,
	NEED_HOST_ROOT = NEED_ROOT | NEED_HOST_IDS,
};

/* Adds what the setting needs with that value, as far as this policy stands in its way. */
void needs_of_setting(const struct pass *pass, const char *key, const char *value,
		      struct advice *advice);

/* The same for needs that depend on more than the setting. */
void needs_add(const struct pass *pass, struct needs needs, struct advice *advice);

/* What it takes to use a bind of that source. */
struct needs needs_of_source(const struct pass *pass, const struct source_facts *source,
			     struct bind_use use);

/* And a file system of that type. */
struct needs needs_of_type(const char *type);

/* Whether a policy can list the name. */
bool is_known_capability(const char *name);

/* Whether a remapped root could do nothing with that capability. */
bool capability_needs_host_ids(const char *name);
