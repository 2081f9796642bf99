/*
 * A container's config, as runtime-spec 1.3 defines it for Linux. An absent string is NULL, and an
 * absent list is empty. It all lives in the arena that it was read into.
 */
#pragma once

#include <sys/types.h>

#include "spec/process.h"
#include "spec/resources.h"
#include "spec/seccomp.h"

#define OCI_VERSION "1.3.0"
#define SPEC_MAX_MOUNTS 8192
#define SPEC_MAX_ID_MAPPINGS 340 /* the kernel's limit */

struct id_mapping {
	uint32_t container_id, host_id, size;
};

struct id_mappings {
	LIST_OF(struct id_mapping);
};

/* Which file a path led to. */
struct file_identity {
	bool known;
	dev_t device;
	ino_t inode;
};

/* What the container's keeper does for a bind that its engine made unasked. */
enum tending {
	TEND_NOTHING,
	TEND_ROOM,   /* sees that it leaves room on its disk */
	TEND_TWIN,   /* it is capped: keeps the container's copy and the source alike */
	TEND_REPORT, /* it is capped: copies its end to the source */
};

struct mount {
	const char *destination;
	const char *type;
	const char *source;
	struct strings options;
	struct id_mappings uid_mappings, gid_mappings;

	/* Not JSON: what a policy decided about a bind. */
	struct file_identity judged; /* no other file is bound */
	enum tending tending;
	bool exposed;	     /* the container can write it, and a user of the host can reach it */
	bool capped;	     /* writes go to scratch space, and never to the source */
	bool keeps_host_ids; /* a remap gives no rights on its files */
	bool is_resolved;    /* a symbolic link in its source is an error */
	bool may_lack_idmap; /* any user may use it as asked, so its own mappings are optional */
};

/* Of a bind that stands for a mount inside the rootfs. Those come before the config's own. */
#define MOUNT_TYPE_SUBMOUNT "submount"

struct mounts {
	LIST_OF(struct mount);
};

struct hook {
	const char *path;
	struct strings args;
	struct strings env;
	struct optional_i64 timeout; /* seconds */
};

struct hooks {
	LIST_OF(struct hook);
};

enum hook_kind {
	HOOK_PRESTART,
	HOOK_CREATE_RUNTIME,
	HOOK_CREATE_CONTAINER,
	HOOK_START_CONTAINER,
	HOOK_POSTSTART,
	HOOK_POSTSTOP,
	HOOK_KINDS,
};

struct hook_lists {
	struct hooks of[HOOK_KINDS];
};

struct namespace_entry {
	int type;		     /* CLONE_NEW* */
	const char *path;	     /* NULL makes a new one */
	struct file_identity judged; /* not JSON: once a policy sets it, no other one is joined */
};

struct device {
	const char *path;
	int type; /* 'c', 'u', 'b' or 'p' */
	uint32_t major, minor;
	struct optional_u32 file_mode;
	uint32_t uid, gid;
};

struct devices {
	LIST_OF(struct device);
};

struct net_device_settings {
	const char *name; /* in the container; NULL keeps the host's */
};

struct net_device {
	const char *host_name;
	struct net_device_settings settings;
};

struct net_devices {
	LIST_OF(struct net_device);
};

struct time_offset {
	int64_t secs;
	uint32_t nanosecs;
};

struct clock_offset {
	const char *clock; /* "monotonic" or "boottime" */
	struct time_offset offset;
};

struct intel_rdt {
	const char *clos_id;
	struct strings schemata;
	const char *l3_cache_schema;
	const char *mem_bw_schema;
	bool enable_monitoring;
};

struct memory_policy {
	const char *mode; /* a name in memory_policy_mode_names */
	const char *nodes;
	struct constants flags; /* MPOL_F_* */
};

struct personality {
	int domain; /* PER_* */
	struct strings flags;
};

/* The "linux" object. */
struct platform {
	struct id_mappings uid_mappings, gid_mappings;
	struct pairs sysctl;
	struct resources resources;
	const char *cgroups_path;
	struct {
		LIST_OF(struct namespace_entry);
	} namespaces;
	struct devices devices;
	struct net_devices net_devices;
	struct filter_profile *seccomp;
	int rootfs_propagation; /* MS_PRIVATE and its like, with MS_REC; or 0 */
	struct strings masked_paths;
	struct strings readonly_paths;
	const char *mount_label;
	struct intel_rdt *intel_rdt;
	struct memory_policy *memory_policy;
	struct personality *personality;
	bool hides_files; /* not JSON: the others in its pid namespace get no /proc/PID/root of it
			   */
	struct {
		LIST_OF(struct clock_offset);
	} time_offsets;
};

struct root {
	const char *path;
	bool readonly;
	bool is_jobs;			 /* not JSON: see rootfs/job_root.h */
	const struct job_layers *layers; /* nor this: see rootfs/job_layers.h */
};

struct spec {
	const char *version;
	struct process *process; /* NULL: the container can be created, but runs nothing */
	struct root root;
	const char *hostname;
	const char *domainname;
	struct mounts mounts;
	struct hook_lists hooks;
	struct pairs annotations;
	struct platform platform;
	struct text source; /* not JSON: the bytes that spec_load() read */
};

extern const struct json_type spec_type, id_mappings_type, intel_rdt_type;
extern const struct named_value namespace_names[], memory_policy_mode_names[],
	memory_policy_flag_names[];

/* As the config spells it. */
const char *hook_kind_name(enum hook_kind kind);

/* Reads BUNDLE/config.json, and passes it through spec_settle(). `bundle` must be absolute. */
int spec_load(struct arena *arena, const char *bundle, struct spec *spec, struct error *err);

/*
 * Validates a spec, and makes its root, bind sources and mount destinations absolute. Errors begin
 * with the JSON path. Every later stage takes a settled spec.
 */
int spec_settle(struct arena *arena, const char *bundle, struct spec *spec, struct error *err);

/* The entry for a CLONE_NEW* type, or NULL where the container stays in the caller's. */
struct namespace_entry *spec_namespace(const struct spec *spec, int type);

/* For errors: "mounts[7]", counted as the config does, or "root.path" for a submount. */
const char *spec_mount_name(struct arena *arena, const struct spec *spec,
			    const struct mount *mount);

/* Whether a mount of the config lies at or above this absolute, clean path of the container. */
bool spec_mounts_cover(const struct spec *spec, const char *path);

/* The CLONE_NEW* type of namespace that holds a sysctl, or 0 for one of the whole machine. */
int sysctl_namespace(const char *key);

/* A sysctl's path below /proc/sys. The key has dots or slashes, as sysctl(8) takes it. */
const char *sysctl_path(struct arena *arena, const char *key);

/* Translates a container's id; false when it is not mapped. */
bool id_mappings_to_host(const struct id_mappings *mappings, uint32_t id, uint32_t *host_id);
