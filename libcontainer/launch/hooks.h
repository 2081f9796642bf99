/* Runs a config's hooks, and writes the state that they and a seccomp agent are given. */
#pragma once

#include "spec/spec.h"

struct oci_state {
	const char *id;
	const char *status;
	pid_t pid; /* 0 leaves it out */
	const char *bundle;
	const struct pairs *annotations;
};

void oci_state_put(struct json_writer *out, const char *key, const struct oci_state *state);

struct hook_context {
	struct oci_state state;
	const char *directory;	/* to run in; NULL stays in the caller's */
	const char *const *env; /* for a hook that has none; NULL is the caller's */
	int container;		/* a pidfd whose end stops the hook, or -1 */
};

/* Runs them in order, up to the first that fails. A failing poststop hook is only a warning. */
int hooks_run(const struct spec *spec, enum hook_kind kind, const struct hook_context *context,
	      struct error *err);

/* The prestart and createRuntime hooks, which run once the container's namespaces exist. */
int hooks_run_runtimes(const struct spec *spec, const struct hook_context *context,
		       struct error *err);
