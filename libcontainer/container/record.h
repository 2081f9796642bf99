/*
 * What is stored of a container, in its directory under --root. Both files are replaced whole:
 *
 *     setup.json   the blueprint, before the first side effect: all that undoing, `exec` and
 *                  `update` need. Where there is an audit log, `update` puts its limits in.
 *     state.json   when `create` has succeeded: the few facts that `state` and `kill` need
 *
 * Each holds the summary, so that either lets a container with the other damaged be removed.
 */
#pragma once

#include "cgroup/cgroup.h"
#include "policy/policy.h"

#define RECORD_VERSION 1

struct summary {
	const char *bundle;
	const char *rootfs;
	const char *created; /* RFC 3339 */
	const char *policy;
	struct pairs annotations;
	struct cgroup cgroup;
	int32_t pid; /* 0 until `create` has succeeded */
	uint64_t start_time;
	bool own_pid_namespace; /* so all its processes end with init */
	bool needs_blueprint;	/* in `start` and `delete`: for hooks, a keeper or an audit log */
	int isolation;		/* enum isolation: which back end it has */
	const char *network_stack; /* whose TCP/IP another kernel uses; known by `start` */
	struct changes notes;	   /* what only building the container found out */
};

/* All that the container was built from. */
struct blueprint {
	struct spec spec; /* hardened */
	struct policy policy;
	struct hardening hardening;
	struct changes changes;
	struct id_mappings uid_mappings, gid_mappings; /* in force: the remap's, or the config's */
	const char *audit_log;
	const char *config_sha256; /* where there is an audit log */
	bool no_new_keyring;
	bool transient; /* of no use once its creator has gone */
};

int record_write_blueprint(int dir, const struct summary *summary,
			   const struct blueprint *blueprint, struct error *err);
int record_write_state(int dir, const struct summary *summary, struct error *err);

/* The error is EBADMSG for a damaged file, and ENOTSUP for one of a later version. */
int record_read_state(struct arena *arena, int dir, struct summary *summary, struct error *err);
int record_read_blueprint(struct arena *arena, int dir, struct summary *summary,
			  struct blueprint *blueprint, struct error *err);

/* What both are built on: either file's text. `blueprint` may be NULL. */
int record_parse(struct arena *arena, const struct text *text, struct summary *summary,
		 struct blueprint *blueprint, struct error *err);
