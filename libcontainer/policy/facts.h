/* What hardening knows of the host. Only this folder and its tests look inside. */
#pragma once

#include "policy/guards.h"
#include "policy/set_id_files.h"

/* A bind's source, or the rootfs. */
struct source_facts {
	const char *given; /* the config's path, cleaned */
	struct place place;
	mode_t mode; /* 0: it cannot be opened, and the place's path is the given one */
	uid_t owner;
	nlink_t links;
	dev_t device_number;
	struct file_identity identity;
	const char *holds; /* something that no container may have; see contents.h */
	bool exposed;	   /* it is to be writable, and a user of the host can reach it */
};

struct namespace_facts {
	struct file_identity identity;
	bool is_hosts;
	bool maps_host_root;
	bool has_port_setting, has_ping_setting; /* a pod's network, where someone chose them */
};

struct host_facts {
	bool privileged;
	bool initial_user_namespace;
	bool apparmor;		/* it is on, and we can load a profile */
	bool may_dump_core;	/* the caller's hard limit is above 0, or must and can be raised */
	bool has_crash_handler; /* that the policy would keep core dumps from */
	struct strings huge_page_sizes; /* as "2MB"; none unless the host has reserved such pages */
	bool limits_huge_pages;		/* then: whether the container's cgroup can */
	int64_t oom_score_adj;		/* the caller's */
	const char *bundle;
	struct strings throttle_counters;   /* a directory of /sys for each CPU that has one */
	struct namespace_facts *namespaces; /* one for each of the spec's */

	/* These are left out for a policy that judges no mount. */
	struct source_facts rootfs;
	struct source_facts *sources; /* one for each of the spec's mounts */
	const struct mount_table *mounts;
	struct guards guards;
	struct set_id_search set_id_files;
};

/* Looks at what this policy needs to know for this spec. */
struct host_facts *facts_gather(struct arena *arena, struct host *host,
				const struct runtime_paths *paths, const struct policy *policy,
				const struct spec *spec, struct error *err);

/* Its parts, in huge_pages.c, sources.c and joined.c. */
int gather_huge_pages(struct arena *arena, const struct policy *policy, const struct spec *spec,
		      struct host_facts *facts, struct error *err);
int gather_sources(struct arena *arena, struct host *host, const struct runtime_paths *paths,
		   const struct policy *policy, const struct spec *spec, struct host_facts *facts,
		   struct error *err);
int gather_joined_namespaces(struct arena *arena, const struct policy *policy,
			     const struct spec *spec, struct host_facts *facts, struct error *err);

/* What harden_config() does with them, without a system call. */
int harden_with_facts(struct arena *arena, const struct policy *policy,
		      const struct host_facts *facts, struct spec *spec,
		      struct hardening *hardening, struct changes *changes, struct error *err);
