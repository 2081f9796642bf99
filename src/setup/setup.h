/*
 * Registering the runtime with an engine. Each engine plans its changes from what it reads, and
 * writes nothing; the command then shows them or makes them.
 */
#pragma once

#include "setup/files.h"
#include "setup/toml.h"

#define RUNTIME_NAME "redoubt"

struct engine_setup {
	struct arena *arena;
	int root;
	const char *config;    /* the engine's main file */
	struct pairs runtimes; /* the names to register, each with its program */
	struct pairs optional; /* those that stay only if they are registered already */
	const char *named;     /* the runtime of --policy, or NULL */
	bool drops_named;      /* it is to be taken out, and the others stay */
	bool remove;	       /* all are */

	/* The plan. */
	struct file_changes changes;
	struct strings notes;
	const char *by_hand; /* the lines to add, for when planning fails */
};

struct engine {
	const char *name;
	const char *config;
	const char *user_config; /* a rootless engine's, below XDG_CONFIG_HOME; or NULL */
	const char *service;	 /* or NULL, where there is no daemon */
	const char *reload;	 /* systemctl's verb that makes it read its configuration */
	const char *usage;	 /* what comes before a runtime's name, where a user chooses it */
	int (*plan)(struct engine_setup *setup, struct error *err);
};

extern const struct engine docker_engine, containerd_engine, podman_engine, crio_engine;

/* Finds the programs in `directory`: the runtime, and its link for each policy but the named. */
int setup_find_runtimes(struct engine_setup *setup, const char *directory, struct error *err);

/* Plans the engine's files. */
int setup_plan(struct engine_setup *setup, const struct engine *engine, struct error *err);

/* Adds the names of the administrator's policies. */
int setup_installed_policies(struct engine_setup *setup, struct strings *names, struct error *err);

bool setup_is_program(const struct engine_setup *setup, const char *path);

/* Whether the name is "redoubt" or "redoubt-POLICY". It may be NULL. */
bool is_runtime_name(const char *name);

/* Adds a change to the plan, unless it would change nothing. */
void setup_change(struct engine_setup *setup, const char *path, const char *before,
		  const char *after);

#define setup_note(setup, ...)                                                                     \
	strings_add((setup)->arena, &(setup)->notes, arena_printf((setup)->arena, __VA_ARGS__))

/* An engine fails to start when its default runtime is gone, so removing that one is refused. So is
 * "learn" as the default. */
int setup_check_default(const struct engine_setup *setup, const char *key, const char *name,
			struct error *err);

/* Reads a TOML file. One that is missing is empty. */
int setup_read_toml(struct engine_setup *setup, const char *path, struct toml *document,
		    struct error *err);

/* Plans a file that is wholly ours: with these lines, or on removal gone. */
int setup_plan_drop_in(struct engine_setup *setup, const char *path, const char *lines,
		       struct error *err);
