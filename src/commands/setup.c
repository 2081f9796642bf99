#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "commands/command.h"
#include "setup/own_policy.h"

struct setup_options {
	bool dry_run;
	bool remove;
	struct strings policies;
	const char *name;
	const char *config;
	const char *bindir;
	const char *sysroot;
};

#define AT(member) offsetof(struct setup_options, member)

static const struct flag flags[] = {
	{"policy", 0, FLAG_TEXTS, AT(policies), "NAME|FILE",
	 "check a policy, install it and register it"},
	{"name", 0, FLAG_TEXT, AT(name), "NAME", "what to call that policy (default: as its file)"},
	{"dry-run", 'n', FLAG_SWITCH, AT(dry_run), NULL, "show the changes, and make none"},
	{"remove", 0, FLAG_SWITCH, AT(remove), NULL,
	 "take the runtimes out again, or that of --policy"},
	{"config", 0, FLAG_TEXT, AT(config), "FILE", "the engine's main configuration file"},
	{"bindir", 0, FLAG_TEXT, AT(bindir), "DIR",
	 "where the engine finds redoubt (default: here)"},
	{"sysroot", 0, FLAG_TEXT, AT(sysroot), "DIR", "set up the system whose root is DIR"},
	{0},
};

static const struct engine *const engines[] = {&docker_engine, &containerd_engine, &podman_engine,
					       &crio_engine};

static const struct engine *find_engine(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (text_equal(engines[i]->name, name))
			return engines[i];
	return NULL;
}

/* The file of the caller's own rootless engine, or NULL where the system's is meant. */
static const char *user_config(struct invocation *call, const struct engine *engine)
{
	const struct setup_options *options = call->options;
	const char *directory = getenv("XDG_CONFIG_HOME");
	const char *home = getenv("HOME");

	if (geteuid() == 0 || options->sysroot || options->config || !engine->user_config)
		return NULL;
	if (!directory || *directory != '/')
		directory = home ? arena_printf(call->arena, "%s/.config", home) : NULL;
	return directory ? path_absolute(call->arena, directory, engine->user_config) : NULL;
}

/* A path of the command line. Below another root there is no working directory. */
static const char *given_path(struct invocation *call, const char *path, struct error *err)
{
	const struct setup_options *options = call->options;

	return options->sysroot ? path_absolute(call->arena, "/", path)
				: invocation_path(call, path, err);
}

static const char *find_bindir(struct invocation *call, struct error *err)
{
	const struct setup_options *options = call->options;
	const char *self;

	if (options->bindir)
		return given_path(call, options->bindir, err);
	self = link_read(call->arena, AT_FDCWD, "/proc/self/exe");
	if (!self)
		error_set_errno(err, "read /proc/self/exe");
	return self ? path_parent(call->arena, self) : NULL;
}

/* The global flag of that name would else be ignored here. */
static int name_policy(struct invocation *call, struct own_policy *policy, struct error *err)
{
	const struct setup_options *options = call->options;

	if (options->policies.count + (call->policy_flag != NULL) > 1)
		return fail(err, "give one --policy at a time");
	policy->given = options->policies.count ? options->policies.items[0] : call->policy_flag;
	policy->name = options->name;
	if (!policy->given)
		return policy->name ? fail(err, "--name goes with --policy FILE") : 0;
	return own_policy_name(call->arena, policy, err);
}

static int prepare(struct invocation *call, const struct engine *engine, struct engine_setup *setup,
		   struct error *err)
{
	const struct setup_options *options = call->options;
	struct own_policy policy = {.bindir = find_bindir(call, err),
				    .needs_shim_link = engine == &containerd_engine};

	setup->config = options->config ? given_path(call, options->config, err)
					: user_config(call, engine) ?: engine->config;
	if (!policy.bindir || !setup->config || name_policy(call, &policy, err) < 0)
		return -1;
	if (options->remove && !policy.given) {
		/* The programs may be gone already. */
		setup->remove = true;
		pairs_set(call->arena, &setup->runtimes, RUNTIME_NAME, RUNTIME_NAME);
		return 0;
	}
	if (policy.given)
		setup->named = arena_printf(call->arena, RUNTIME_NAME "-%s", policy.name);
	setup->drops_named = options->remove;
	if (setup_find_runtimes(setup, policy.bindir, err) < 0)
		return -1;
	return policy.given && !options->remove ? own_policy_plan(setup, &policy, err) : 0;
}

static bool is_policy_file(const struct file_change *change)
{
	return path_below(change->path, POLICY_DIRECTORY);
}

static int make_change(struct engine_setup *setup, const struct file_change *change,
		       struct error *err)
{
	struct arena *arena = setup->arena;
	const char *beside = is_policy_file(change) ? change->path : setup->config;
	const char *backup = NULL;

	if (change->before) {
		backup =
			change_back_up(arena, setup->root, change, path_parent(arena, beside), err);
		if (!backup)
			return -1;
	}
	if (change_apply(arena, setup->root, change, err) < 0)
		return -1;
	printf("%s %s",
	       change->link    ? "Made the link"
	       : change->after ? "Wrote"
			       : "Removed",
	       text_printable(arena, change->path));
	if (backup)
		printf("; the old one is %s", text_printable(arena, backup));
	puts(".");
	return 0;
}

static void show_change(struct arena *arena, const struct file_change *change)
{
	const char *path = text_printable(arena, change->path);

	if (change->link)
		printf("Would make the link %s.\n", path);
	else
		printf("Would %s %s:\n%s", change->after ? "write" : "remove", path,
		       change_describe(arena, change));
}

/* The first `own` changes install a policy. If one of them cannot be made, none is. */
static int make_changes(struct engine_setup *setup, size_t own, struct error *err)
{
	for (size_t i = 0; i < own; i++)
		if (change_check_access(setup->arena, setup->root, &setup->changes.items[i], err) <
		    0)
			return geteuid() == 0 ? -1
					      : fail_context(err, "only root can install a policy");
	if (own)
		umask(022); /* rootless engines read the policies' directory too */
	FOR_EACH(change, &setup->changes)
		if (make_change(setup, change, err) < 0)
			return -1;
	return 0;
}

static void print_outcome(struct invocation *call, const struct engine *engine,
			  const struct engine_setup *setup, size_t own)
{
	const struct setup_options *options = call->options;

	FOR_EACH(note, &setup->notes)
		puts(text_printable(call->arena, *note));
	if (setup->changes.count == 0 && setup->drops_named)
		printf("No runtime %s was there to remove.\n", setup->named);
	if (setup->changes.count == 0)
		puts("Nothing to change.");
	if (setup->changes.count == 0 || options->dry_run)
		return;
	if (engine->service && setup->changes.count > own)
		printf("To take effect: systemctl %s%s %s\n",
		       user_config(call, engine) ? "--user " : "", engine->reload, engine->service);
	else
		puts("It takes effect at once: there is nothing to reload.");
	if (setup->named && !setup->drops_named)
		printf("To use it: %s %s\n", engine->usage, setup->named);
}

static int run(struct invocation *call, struct error *err)
{
	const struct setup_options *options = call->options;
	const struct engine *engine = find_engine(call->args.items[0]);
	const char *sysroot = options->sysroot ?: "/";
	AUTO_CLOSE int root = open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct engine_setup setup = {.arena = call->arena, .root = root};
	size_t own;

	if (root < 0)
		return fail_errno(err, "open %s", sysroot);
	if (!engine)
		return fail(err, "unknown engine \"%s\"; choose docker, containerd, podman or crio",
			    call->args.items[0]);
	if (prepare(call, engine, &setup, err) < 0)
		return -1;
	own = setup.changes.count;
	if (setup_plan(&setup, engine, err) < 0) {
		if (!options->remove && setup.by_hand)
			printf("Nothing was changed. These are the lines to add by hand:\n\n%s\n",
			       setup.by_hand);
		return -1;
	}
	if (!options->dry_run && make_changes(&setup, own, err) < 0)
		return -1;
	for (size_t i = 0; options->dry_run && i < setup.changes.count; i++)
		show_change(call->arena, &setup.changes.items[i]);
	print_outcome(call, engine, &setup, own);
	return 0;
}

const struct command setup_command = {
	.name = "setup",
	.arguments = "docker|containerd|podman|crio",
	.summary = "register redoubt and its policies with an engine",
	.flags = flags,
	.options_size = sizeof(struct setup_options),
	.least_args = 1,
	.most_args = 1,
	.run = run,
};
