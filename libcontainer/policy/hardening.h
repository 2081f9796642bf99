/*
 * The layers that a policy adds and that the OCI config has no words for. harden() fills this in
 * beside the changed spec; the later stages read it and know nothing else of policies.
 */
#pragma once

#include "policy/advice.h"
#include "policy/host_rules.h"
#include "spec/spec.h"

#define APPARMOR_DEFAULT_PROFILE "redoubt-default"

enum rootfs_mode {
	ROOTFS_AS_CONFIGURED,
	ROOTFS_READ_ONLY, /* and nosuid, with scratch space */
	ROOTFS_EPHEMERAL, /* writes go to scratch space */
};

/* Which kernel runs the workload, from the weaker wall to the stronger. */
enum isolation { ISOLATION_HOST, ISOLATION_GVISOR };

extern const struct named_value isolation_names[];

/* Our own seccomp filter, which is compiled into one program with the config's. */
struct syscall_policy {
	const char *profile; /* a name in seccomp-profiles/; NULL for no filter */
	struct strings allow;
	bool allow_32bit;
	bool allow_set_id;    /* modes with the set-uid or set-gid bit */
	bool judge_set_id;    /* no key: they are allowed, but not on every file */
	bool pins_core_limit; /* no key: RLIMIT_CORE keeps the crash handler away, and stays so */
	bool no_huge_pages;   /* no key: the host has some, and no cgroup can bound them */
	bool count_denials;   /* a keeper counts the calls that the profile refuses */
	bool learn; /* it lets them through as well, and the container's writes are recorded */
};

struct traffic_rule {
	int family; /* AF_INET or AF_INET6 */
	uint8_t address[16];
	uint32_t prefix_length;
	uint32_t first_port, last_port;
};

/* When `filtered`, only loopback and the rules' remote addresses and ports pass, either way. */
struct traffic_policy {
	bool filtered;
	struct {
		LIST_OF(struct traffic_rule);
	} allow;
	struct host_rules hosts; /* for a sandbox's or workspace's proxy, which takes them out */
};

#define SCRATCH_BYTES_PER_INODE 4096

struct hardening {
	int isolation; /* enum isolation */
	int rootfs;    /* enum rootfs_mode */
	uint64_t scratch_bytes;
	struct strings scratch_paths; /* without those that the config mounts something on */
	bool keep_scratch;	      /* write it into the engine's layer at pause and delete */
	bool root_exposed;  /* writes to the root last where a user of the host can reach them */
	bool binds_exposed; /* the same for one of the binds, or perhaps a neighbour's */
	bool has_twins;	    /* binds with TEND_TWIN or TEND_REPORT */
	uint64_t keep_free; /* bytes that binds with TEND_ROOM must leave; 0 if there are none */
	bool default_swap;  /* the bound on swap is the policy's, and follows the memory limit */
	bool remap;	    /* lease ids, and enter the user namespace last */
	bool keep_ids;	    /* the remap leaves the process's non-root uid and gids as they are */
	bool own_mounts; /* the remap's user namespace owns the mount namespace, so root can mount
			  */
	bool forbid_namespaces; /* zero the user.max_* limits of the remap's user namespace */
	bool checkpoint;	/* the container is built so that CRIU can save it */
	struct syscall_policy syscalls;
	struct traffic_policy traffic;
	bool needs_empty_network; /* in place of the filter: see policy/empty_network.h */
	uint64_t deadline_ms;	  /* 0 for none */
};

extern const struct json_type hardening_type;

/* One thing that was done to a config, or refused. */
struct change {
	const char *setting; /* the policy's key */
	const char *text;    /* one sentence: what, and why */
	bool refused;

	/* Of a refusal. */
	const char *what, *way_out; /* the two halves of its text */
	const char *instead;	    /* a way that opens nothing, where there is one */
	struct advice advice;	    /* empty where no policy would do */
};

struct changes {
	LIST_OF(struct change);
};

extern const struct json_type changes_type;
