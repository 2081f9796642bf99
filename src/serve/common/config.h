/* The service's settings, from its command line. Both sides read them; neither changes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cli/flags.h"

/* `count` requests in each period. A count of 0 is no limit. */
struct rate {
	uint64_t count;
	uint64_t period_ns;
};

/* What one client may have at once. */
struct quota {
	uint32_t workspaces;
	uint64_t memory_bytes; /* the limits of those that are not put away, together */
	uint64_t snapshot_bytes;
};

struct service_config {
	const char *listen;
	const char *url; /* what a job's Location begins with */
	const char *state;
	const char *tokens;
	const char *tls_cert, *tls_key;
	bool plaintext;
	const char *languages;
	const char *rootfs, *image, *policy;
	const char *audit_log;
	bool audit_code;
	uint32_t workers, pool, queue, connections;
	struct rate rate, ip_rate;
	uint64_t max_body, store_bytes;
	uint64_t keep_ns, drain_ns, request_timeout_ns;
	const char *templates;
	struct quota quota;
	uint64_t max_timeout_ns;
	const char *workspace_cgroup;
	const char *domain;  /* below which workspaces' ports have their names; or NULL */
	const char *replica; /* what ids begin with, before an "x"; or NULL */
	const char *log, *log_format;
	bool debug;
	bool wants_help, wants_version;
};

/* `words` ends with NULL. An error names the flag and gives an example. */
int config_parse(struct arena *arena, const char *const *words, struct service_config *config,
		 struct error *err);

void config_print_help(FILE *out);

/* The path of the socket to listen on, or NULL for TCP. */
const char *config_socket_path(const struct service_config *config);
