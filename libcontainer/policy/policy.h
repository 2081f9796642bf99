/* Policies: finding one, reading it, and applying it to what an engine sends. */
#pragma once

#include "base/host.h"
#include "policy/hardening.h"

#define SETTINGS_FILE "/etc/redoubt/config.json"
#define POLICY_DIRECTORY "/etc/redoubt/policies"

/* What SETTINGS_FILE holds. */
struct settings {
	uint32_t version;
	const char *policy;
	const char *audit_log;
	uint64_t image_store_bytes, snapshot_store_bytes; /* 0 for no limit */
};

/* A missing file gives the defaults. */
int settings_load(struct arena *arena, struct settings *settings, struct error *err);
int settings_load_from(struct arena *arena, const char *path, struct settings *settings,
		       struct error *err);

#define POLICY_FORMAT_VERSION 1
#define MILLICPUS_PER_CPU 1000

enum apparmor_mode { APPARMOR_AS_CONFIGURED, APPARMOR_IF_AVAILABLE, APPARMOR_REQUIRED };

/* A limit. 0 is none. Without a fallback, a config that sets no limit gets the ceiling. */
struct ceiling {
	uint64_t fallback; /* "default": where the config sets none */
	uint64_t max;
};

/* Bytes, or where those are 0, a share of the host's memory. */
struct memory_amount {
	uint64_t bytes;
	uint64_t percent;
};

/* Usage from which a container's audit record is an alert. 0 turns a threshold off. */
struct audit_policy {
	uint64_t millicpus;    /* on average, over a life of at least... */
	uint64_t sustained_ms; /* ...this long */
	uint64_t memory_bytes; /* at the peak */
	uint64_t denied_calls;
};

/*
 * All zeroes changes and refuses nothing. Each member works alone, so a caller that is the
 * administrator may load any policy and then set some of them. docs/policies.md is the reference.
 */
struct policy {
	uint32_t version;
	const char *name;
	const char *extends;
	const char *description;
	int rootfs; /* enum rootfs_mode */
	struct {
		uint64_t bytes;
		struct strings paths, extra_paths;
		bool keep;
	} scratch;
	bool remap;
	bool keep_ids;
	bool non_root; /* uid and gid 0 run as 65534 */
	bool no_new_privs;
	bool checkpoint;
	int apparmor; /* enum apparmor_mode */
	struct ceiling pids;
	struct {
		struct memory_amount fallback, max;
		bool no_swap;
		bool allow_huge_pages; /* beyond the memory limit */
	} memory;
	struct ceiling millicpus;
	uint64_t deadline_ms; /* 0 for none */
	struct syscall_policy syscalls;
	struct traffic_policy traffic;

	/* In each group, `restricted` turns the refusals on, and the rest makes exceptions. */
	struct {
		bool restricted;
		struct strings allow;
	} capabilities;
	struct {
		bool restricted;
		struct device_rules allow;
		struct strings allow_drivers, allow_network;
	} devices;
	struct {
		bool restricted;
		struct constants allow_host; /* CLONE_NEW* */
		bool allow_nested;
	} namespaces;
	struct {
		bool restricted;
		struct strings allow_read_only, allow_writable; /* sources, and all below them */
		struct strings allow_types;
		bool allow_shared;
		bool allow_unmasked;
		bool allow_writable_cgroup;
		uint64_t search_names; /* for set-id files; 0 for all */
		bool capped;	       /* works without `restricted` */
		uint64_t keep_free;    /* so does this; 0 for none */
	} mounts;
	struct {
		bool restricted;
		bool allow_realtime;
		bool allow_seccomp_listener;
		bool allow_crash_handler;
		struct strings allow_cgroup_files, allow_systemd_properties, allow_labels;
		bool no_priority, no_core_dumps; /* work without `restricted` */
		int isolation;			 /* enum isolation; so does this */
	} kernel;

	struct strings open_annotations; /* settings that an annotation may also loosen */
	struct strings annotated;	 /* no key: those that one has set */
	struct audit_policy audit;
};

/* A policy file; or, decoded into zeroes, a whole policy as it is saved with a container. */
extern const struct json_type policy_type;

/*
 * A built-in policy, one of POLICY_DIRECTORY, or, where the name has a slash or ends in
 * ".json", a file. Errors name the file and the key.
 */
int policy_load(struct arena *arena, const char *name_or_file, struct policy *policy,
		struct error *err);

/* The same, with the administrator's policies in `directory`. */
int policy_load_from(struct arena *arena, const char *directory, const char *name_or_file,
		     struct policy *policy, struct error *err);

/* By `flag` (a name or a file; may be NULL), else the program's name, else the settings. */
int policy_select(struct arena *arena, const char *flag, const char *program,
		  const struct settings *settings, struct policy *policy, struct error *err);

/* In bytes. A share is of this host's memory, rounded down to whole MiB. */
uint64_t memory_amount_bytes(struct memory_amount amount);

/*
 * Makes a policy that of one container: shares become bytes, and the spec's redoubt.* annotations
 * are folded in. An annotation that is refused is added to `changes`, for harden_config() to tell.
 */
void policy_settle(struct arena *arena, const struct spec *spec, struct policy *policy,
		   struct changes *changes);

/* Where the runtime keeps things, for judging binds. Each is absolute, or NULL. */
struct runtime_paths {
	const char *state_root, *audit_log, *bundle;
};

/*
 * Applies a settled policy to a settled spec. It looks at the host and changes nothing there; a
 * source or namespace that is missing is left for the launch to fail. Every change and refusal is
 * added to `changes`, and the first refusal is also the error, with the code EPERM.
 */
int harden_config(struct arena *arena, struct host *host, const struct runtime_paths *paths,
		  const struct policy *policy, struct spec *spec, struct hardening *hardening,
		  struct changes *changes, struct error *err);

/* The same for a process of `exec`. `spec` is the hardened one. */
int harden_exec(struct arena *arena, const struct policy *policy, const struct hardening *hardening,
		const struct spec *spec, struct process *process, struct error *err);

/* And for the limits of `update`. If the policy limits CPU, `now` is the limit in force. */
int harden_resources(struct arena *arena, const struct policy *policy,
		     const struct hardening *hardening, const struct cpu_resources *now,
		     struct resources *update, struct error *err);
