/*
 * What a process gives up before it becomes the workload. `create` and `exec` share all of it.
 *
 * confine_plan() and confine_provide() run in the runtime, on the host. The other steps run in the
 * child, in the order in which they stand here, and open no file by path.
 */
#pragma once

#include "base/host.h"
#include "confine/filter_program.h"
#include "policy/hardening.h"

struct confine_request {
	const char *id;
	const struct spec *spec;       /* hardened */
	const struct process *process; /* the spec's, or that of exec */
	const struct syscall_policy *syscalls;
	bool is_exec;
	bool user_namespace; /* the child enters one, where it can hold every capability */
	bool new_keyring;

	/* A listener hears of every call that our profile denies, unless the config has its own. */
	bool report_denials;
};

struct confinement;

/* Compiles, looks up and checks. It changes nothing on the host. */
struct confinement *confine_plan(struct arena *arena, const struct host *host,
				 const struct confine_request *request, struct error *err);

/* What the plan needs done on the host: loads our AppArmor profile, and caches a new filter. */
int confine_provide(const struct confinement *confinement, struct error *err);

/* Whether the filter cannot do without a listener of ours. One that only counts denials can. */
bool confine_needs_listener(const struct confinement *confinement);

/* Whether a listener, if there is one, hears of denied calls; see confine/denials.h. */
bool confine_reports_denials(const struct confinement *confinement);

/* Whether the filter asks a listener about set-id modes, for which see keeper/set_id.h. */
bool confine_judges_set_id(const struct confinement *confinement);

/* A copy of the program from which the listener takes its answers. Empty where there is none. */
struct bpf_program confine_rules(struct arena *arena, const struct confinement *confinement);

/* With the host's privilege, before the cgroup: OOM score, higher hard limits, first affinity. */
int confine_raise(const struct confinement *confinement, int proc, struct error *err);

/* Inside the cgroup: CPU affinity, I/O priority, memory policy, personality. */
int confine_place(const struct confinement *confinement, struct error *err);

/* The scheduler, as late as privilege allows, since a process under SCHED_DEADLINE cannot fork. */
int confine_schedule(const struct confinement *confinement, struct error *err);

/* The AppArmor profile and the SELinux label, which take effect at exec. */
int confine_label(const struct confinement *confinement, int proc, struct error *err);

/* As the container's root: its session keyring. */
int confine_keyring(const struct confinement *confinement, int proc, struct error *err);

/* Resource limits, umask and no_new_privs. */
int confine_limit(const struct confinement *confinement, struct error *err);

/* The filters' listeners, or -1. */
struct filter_listeners {
	int agent;   /* for the config's listenerPath */
	int denials; /* for denied calls and set-id modes */
};

/* Loads the filter. Without no_new_privs, call it before the credentials. */
int confine_filter(const struct confinement *confinement, struct filter_listeners *listeners,
		   struct error *err);

/* Groups, gid, uid and all five capability sets, exactly. */
int confine_credentials(const struct confinement *confinement, struct error *err);
