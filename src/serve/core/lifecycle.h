/*
 * Making, pausing and ending workspaces; see core.h. Changes to one workspace happen one after
 * another, and each is seen through even if its client goes.
 */
#pragma once

#include "serve/core/core.h"

/* In place of any timeout here: five minutes, or --max-timeout if that is less. */
#define TIMEOUT_USUAL UINT64_MAX

/* What a client asks for. */
struct wish {
	const char *source;  /* a template, or one of its snapshots; NULL for TEMPLATE_DEFAULT */
	uint64_t timeout_ms; /* 0 for none: it is then put away while it is idle, and that is all */
	enum rest on_timeout;
	bool auto_resume; /* see tenancy_rouse() */
	struct pairs metadata, env;
	bool own_hosts; /* it may reach only `hosts`, which its template's policy must allow */
	struct strings hosts;
	bool private_ports; /* even if its template makes them public */
	bool public_ports;  /* it is an error if its template does not */
};

/* Returns it held; see core_find(). An unknown source is the error UNKNOWN_WORKSPACE. */
struct tenancy *tenancy_create(struct core *core, const char *client, const struct wish *wish,
			       struct error *err);

int tenancy_delete(struct tenancy *tenancy, struct error *err);

/* Its time ends that long from now. With `only_longer`, a later end stays. */
int tenancy_set_timeout(struct tenancy *tenancy, uint64_t timeout_ms, bool only_longer,
			struct error *err);

/* Freezes its processes, or ends them. One that rests so already is the error EALREADY. */
int tenancy_pause(struct tenancy *tenancy, enum rest how, struct error *err);

/* Returns 1 if it rested, and else 0. Either way it has at least that much time left, unless 0. */
int tenancy_resume(struct tenancy *tenancy, uint64_t timeout_ms, struct error *err);

/* Before a use. One that rests is resumed if it was made so, and is else PAUSED_WORKSPACE. */
int tenancy_rouse(struct tenancy *tenancy, struct error *err);

/* As in struct wish. */
int tenancy_set_hosts(struct tenancy *tenancy, bool own_hosts, const struct strings *hosts,
		      struct error *err);

/* Adds to its samples, unless the newest is less than a second old. */
int tenancy_measure(struct tenancy *tenancy, struct error *err);

/* For the fiber that has called core_load(): deals with the workspaces whose time is up. */
_Noreturn void core_keep_time(struct core *core);
