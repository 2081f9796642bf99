/* The options of a request to CRIU: those that a dump and a restore share, and ways to add more. */
#pragma once

#include "checkpoint/criu.h"
#include "checkpoint/subject.h"

/* The fields of criu_opts, in CRIU's rpc.proto. */
enum rpc_option {
	RPC_IMAGES_DIR_FD = 1,
	RPC_PID = 2,
	RPC_LEAVE_RUNNING = 3,
	RPC_EXT_UNIX_SK = 4,
	RPC_TCP_ESTABLISHED = 5,
	RPC_EVASIVE_DEVICES = 6,
	RPC_SHELL_JOB = 7,
	RPC_FILE_LOCKS = 8,
	RPC_LOG_LEVEL = 9,
	RPC_LOG_FILE = 10,
	RPC_PAGE_SERVER = 11,
	RPC_NOTIFY_SCRIPTS = 12,
	RPC_ROOT = 13,
	RPC_PARENT_IMG = 14,
	RPC_TRACK_MEM = 15,
	RPC_AUTO_DEDUP = 16,
	RPC_WORK_DIR_FD = 17,
	RPC_LINK_REMAP = 18,
	RPC_EXT_MNT = 23,
	RPC_CG_ROOT = 25,
	RPC_RST_SIBLING = 26,
	RPC_INHERIT_FD = 27,
	RPC_MANAGE_CGROUPS_MODE = 34,
	RPC_EXTERNAL = 37,
	RPC_EMPTY_NS = 38,
	RPC_JOIN_NS = 39,
	RPC_FREEZE_CGROUP = 44,
	RPC_TCP_SKIP_IN_FLIGHT = 46,
	RPC_LAZY_PAGES = 48,
	RPC_ORPHAN_PTS_MASTER = 50,
	RPC_CONFIG_FILE = 51,
	RPC_LSM_PROFILE = 53,
	RPC_CGROUP_YARD = 60,
	RPC_LSM_MOUNT_CONTEXT = 63,
};

/* runc's names, in an image, for the namespaces that the config joins. */
#define EXTERNAL_NETWORK "extRootNetNS"
#define EXTERNAL_PIDS "extRootPidNS"

/* Refuses what the flags alone, or CRIU's abilities, rule out. Changes nothing. */
int rpc_options_check(struct arena *arena, const struct checkpoint_options *options,
		      struct error *err);

/* Refuses what the container's policy or config rules out. It needs no process of the subject's. */
int rpc_options_judge(const struct subject *subject, const struct checkpoint_options *options,
		      struct error *err);

/* Whether CRIU leaves cgroups, and so the cgroup namespace, to us. */
bool rpc_options_ignore_cgroups(const struct subject *subject,
				const struct checkpoint_options *options);

/* A request with the shared options, for options that were checked and judged. */
struct criu_request rpc_options_begin(const struct subject *subject,
				      const struct checkpoint_options *options,
				      enum criu_request_type type);

/* Add an option whose value has two fields, as ext_mnt and inherit_fd have. */
void rpc_options_put_strings(struct criu_request *request, enum rpc_option option,
			     const char *first, const char *second);
void rpc_options_put_numbered(struct criu_request *request, enum rpc_option option,
			      const char *first, unsigned second);
