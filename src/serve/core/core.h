/*
 * The core of the service's workspaces, which E2B's protocol and MCP are thin layers over. It knows
 * no HTTP. Its functions are for fibers (fibers/fiber.h), and those that take an error may wait.
 *
 *     core.h       which workspaces and snapshots there are, and whose
 *     commands.h   programs in a workspace, and connections to its ports
 *     files.h      its files
 *     watchers.h   changes to them, for a client that polls
 *     lifecycle.h  making, pausing and ending workspaces, within the quotas
 *     snapshots.h  snapshots and forks
 *
 * Beyond those of common/parcel.h, the errors that a client can act on have these codes: EINVAL
 * and E2BIG for a bad request, EPERM for what the policy forbids, OVER_QUOTA, ESHUTDOWN while the
 * service stops, and ECANCELED once the client has gone.
 *
 * What the front knows is a copy. Each workspace and snapshot carries its terms in a label, which
 * the root side stores without reading, so a service that starts again finds them all.
 */
#pragma once

#include <sys/queue.h>

#include "serve/common/templates.h"
#include "serve/core/link.h"

#define OVER_QUOTA EUSERS

#define CORE_ID_LETTERS PARCEL_ID_LEAST /* the random part of an id */
#define TENANCY_SAMPLES 32

/* Also what becomes of a workspace when its time is up, where the first means that it is deleted.
 */
enum rest { REST_NONE, REST_FROZEN, REST_PUT_AWAY };

/* What a workspace was made with. Times are milliseconds since 1970. */
struct terms {
	uint32_t version;
	const char *client, *template, *user;
	const char *token;	/* opens its commands and files */
	const char *port_token; /* opens its ports */
	bool public_ports;	/* ...which then need none */
	struct pairs metadata, env;
	struct pairs layers; /* the snapshots that it stands on, each with its bytes */
	uint64_t started_ms;
	int on_timeout; /* enum rest */
	bool auto_resume;

	/* These change. */
	uint64_t ends_ms; /* 0 for never */
	int rest;	  /* enum rest */
	bool own_hosts;	  /* else it has its template's */
	struct strings hosts;
};

struct usage_sample {
	uint64_t at_ms;
	uint64_t cpu_ns, memory_bytes, disk_bytes;
	double cpu_share; /* of its limit, since the sample before */
};

enum tenancy_phase { TENANCY_MAKING, TENANCY_LIVE, TENANCY_ENDING, TENANCY_GONE };

/* A client's workspace, as the front knows it. */
struct tenancy {
	TAILQ_ENTRY(tenancy) link;
	struct core *core;
	struct arena arena, hosts_arena;
	const char *id;
	struct terms terms; /* its strings last as long as it does, but for `hosts` */
	struct job_limits limits;
	enum tenancy_phase phase;
	const char *home; /* of its default user; NULL until it is known */

	unsigned holders;
	struct fiber_lock changing;
	uint64_t spared_to_ms; /* while its timeout is being dealt with */
	struct usage_sample samples[TENANCY_SAMPLES];
	size_t sample_count; /* in all: the newest take the places of the oldest */
};

struct snapshot_terms {
	uint32_t version;
	const char *client, *template, *user;
	const char *name;   /* the client's for it, or NULL */
	const char *source; /* the workspace's id */
	struct pairs env, layers;
	uint64_t made_ms;
	bool transient; /* made only for a fork */
};

struct kept_snapshot {
	TAILQ_ENTRY(kept_snapshot) link;
	struct arena arena;
	const char *id;
	uint64_t bytes;
	struct snapshot_terms terms;
};

struct core_counts {
	uint64_t created, expired, failed, over_quota, commands, tool_calls, dials;
};

struct core {
	const struct service_config *config;
	const struct templates *templates;
	struct usher_line usher;
	TAILQ_HEAD(, tenancy) tenancies;       /* in no order */
	TAILQ_HEAD(, kept_snapshot) snapshots; /* likewise; one may be freed during any wait */
	LIST_HEAD(, watcher) watchers;
	struct arena arena;
	struct client_lock *client_locks;
	struct fiber *timekeeper; /* to be woken when a workspace's end moves */
	struct core_counts counts;
	bool stopping;
};

#define FOR_EACH_TENANCY(each, core)                                                               \
	for (struct tenancy * (each) = TAILQ_FIRST(&(core)->tenancies); (each);                    \
	     (each) = TAILQ_NEXT(each, link))
#define FOR_EACH_SNAPSHOT(each, core)                                                              \
	for (struct kept_snapshot * (each) = TAILQ_FIRST(&(core)->snapshots); (each);              \
	     (each) = TAILQ_NEXT(each, link))

/* Asks the root side what there is. The members before `tenancies` must be set. */
int core_load(struct core *core, struct error *err);

/* Whether it is live, and that client's. A NULL client stands for any. */
bool tenancy_belongs(const struct tenancy *tenancy, const char *client);

/*
 * Holds such a workspace, so that the structure stays valid across waits, even if the workspace
 * ends. NULL where there is none: another client's is none.
 *
 *     AUTO_RELEASE struct tenancy *tenancy = core_find(core, client, id, err);
 */
struct tenancy *core_find(struct core *core, const char *client, const char *id, struct error *err);
struct tenancy *tenancy_hold(struct tenancy *tenancy);
void tenancy_release(struct tenancy **held);
#define AUTO_RELEASE __attribute__((cleanup(tenancy_release)))

/* The newest of the client's with that id or name, or NULL. */
struct kept_snapshot *core_find_snapshot(struct core *core, const char *client, const char *name);

/* Compares in a time that does not depend on where they differ. `offered` may be NULL. */
bool secret_matches(const char *secret, const char *offered);

uint64_t wall_clock_ms(void);

/* The rest is for the core's own files. */

/* Random lower-case letters and digits. An id begins with --replica. */
const char *core_new_id(const struct core *core, struct arena *arena);
const char *core_new_secret(struct arena *arena);

/* A label, which is the error E2BIG if it is too large, and a new entry that is made from one. */
const char *terms_label(struct arena *arena, const struct terms *terms, struct error *err);
const char *snapshot_label(struct arena *arena, const struct snapshot_terms *terms);
struct tenancy *core_add(struct core *core, const char *id, const char *label, struct error *err);
struct kept_snapshot *core_add_snapshot(struct core *core, const char *id, const char *label,
					uint64_t bytes, struct error *err);

void core_drop(struct tenancy *tenancy);
void core_drop_snapshot(struct core *core, struct kept_snapshot *snapshot);

/* What it counts for in its client's quota. */
static inline uint64_t tenancy_memory(const struct tenancy *tenancy)
{
	return tenancy->terms.rest == REST_PUT_AWAY ? 0 : tenancy->limits.memory_bytes;
}

/* Fails unless it is live. */
int tenancy_check(const struct tenancy *tenancy, struct error *err);

/* For a request about it that has failed: drops it if the root side knows it no more. Is -1. */
int tenancy_failed(struct tenancy *tenancy, struct error *err);

/* A request's fields so far: the id. */
struct text tenancy_request(struct arena *arena, const struct tenancy *tenancy);
