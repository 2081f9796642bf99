/* Policies: finding one, reading it, and applying it to what an engine sends. */
#pragma once

#include "base/host.h"
#include "policy/hardening.h"

/* /etc/redoubt/config.json */
struct settings {
	const char *policy;
	const char *audit_log;
};

/* A missing file gives empty settings. */
int settings_load(struct arena *arena, struct settings *settings, struct error *err);

struct policy {
	const char *name;
	bool remap;
};

/* A whole policy, with nothing left to look up: how it is saved with a container. */
extern const struct json_type policy_type;

/* By `flag` (a name or a file; may be NULL), else the program's name, else the settings. */
int policy_select(struct arena *arena, const char *flag, const char *program,
		  const struct settings *settings, struct policy *policy, struct error *err);

/* What hardening needs to know of the host for one spec. */
struct host_facts;

/* Looks, and changes nothing. `state_root` is the runtime's --root. */
struct host_facts *host_facts_gather(struct arena *arena, struct host *host, const char *state_root,
				     const struct policy *policy, const struct spec *spec,
				     struct error *err);

/*
 * Applies the policy to a settled spec, without a system call. The annotations' tightening is
 * folded into `policy`. Every change and refusal is added to `changes`; the first refusal is also
 * the error, with the code EPERM.
 */
int harden(struct arena *arena, struct policy *policy, const struct host_facts *facts,
	   struct spec *spec, struct hardening *hardening, struct changes *changes,
	   struct error *err);

/* The same for a process of `exec`, and the limits of `update`. `spec` is the hardened one. */
int harden_process(struct arena *arena, const struct policy *policy, const struct spec *spec,
		   struct process *process, struct error *err);
int harden_update(struct arena *arena, const struct policy *policy, const struct spec *spec,
		  struct resources *update, struct error *err);
