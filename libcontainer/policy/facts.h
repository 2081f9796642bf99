/* What hardening knows of the host. Only this folder and its tests look inside. */
#pragma once

#include "policy/policy.h"

/*
 * Where a file is. The path has no symbolic link in it, but a bind mount can give the file others;
 * the device and the path inside the file system are the same through all of them.
 */
struct place {
	const char *path;
	uint64_t mount_id;
	const struct mount_entry *mount; /* NULL: it is missing, or in another mount namespace */
	const char *inner_path;
};

struct source_facts {
	struct place place;
	mode_t mode; /* 0: it cannot be opened, and the path is the config's */
	dev_t device_number;
	struct file_identity identity;
	const char *engine_socket; /* the name of one directly inside */
};

/* Which binds a guarded path forbids. */
enum guard_rule {
	GUARD_WHOLE = 1 << 0,	   /* of itself, or of what contains it */
	GUARD_INSIDE = 1 << 1,	   /* of anything below it */
	GUARD_CHILDREN = 1 << 2,   /* of what is directly in it */
	GUARD_DOT_NAMES = 1 << 3,  /* of its dot-files, and all below them */
	GUARD_WRITES = 1 << 4,	   /* writable ones that reach any part of it */
	GUARD_ITS_MOUNTS = 1 << 5, /* and the same for each mount below it */
	GUARD_OWN_FILES = 1 << 6,  /* the mounts below it are no part of it */
};

struct guard {
	struct place place;
	const char *name;
	unsigned rules;
};

struct namespace_facts {
	struct file_identity identity;
	bool is_hosts;
	bool maps_host_root;
};

struct host_facts {
	bool privileged;
	bool initial_user_namespace;
	bool apparmor; /* it is on, and we can load a profile */
	bool rootfs_is_hosts;
	struct namespace_facts *namespaces; /* one for each of the spec's */
	struct source_facts *sources;	    /* one for each of the spec's mounts */
	const struct mount_table *mounts;   /* NULL where there is no bind to judge */
	struct {
		LIST_OF(struct guard);
	} guards;
};

/* Looks at what this policy needs to know for this spec. */
struct host_facts *facts_gather(struct arena *arena, struct host *host,
				const struct runtime_paths *paths, const struct policy *policy,
				const struct spec *spec, struct error *err);

/* What harden_config() does with them, without a system call. */
int harden_with_facts(struct arena *arena, const struct policy *policy,
		      const struct host_facts *facts, struct spec *spec,
		      struct hardening *hardening, struct changes *changes, struct error *err);

/* The part of gathering that fills `sources`, `mounts` and `guards`. */
int gather_sources(struct host *host, struct arena *arena, const char *state_root,
		   const struct spec *spec, struct host_facts *facts, struct error *err);

/* Whether an errno says that a path leads nowhere for us, rather than that looking failed. */
bool is_unreachable(int code);
