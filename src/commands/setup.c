#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "commands/command.h"
#include "setup/setup.h"

struct setup_options {
	bool dry_run;
	bool remove;
	const char *config;
	const char *bindir;
	const char *sysroot;
};

#define AT(member) offsetof(struct setup_options, member)

static const struct flag flags[] = {
	{"dry-run", 'n', FLAG_SWITCH, AT(dry_run), NULL, "show the changes, and make none"},
	{"remove", 0, FLAG_SWITCH, AT(remove), NULL, "take the runtimes out again"},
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

static int prepare(struct invocation *call, const struct engine *engine, struct engine_setup *setup,
		   struct error *err)
{
	const struct setup_options *options = call->options;
	const char *bindir = find_bindir(call, err);

	setup->config = options->config ? given_path(call, options->config, err)
					: user_config(call, engine) ?: engine->config;
	if (!bindir || !setup->config)
		return -1;
	if (options->remove) {
		/* The programs may be gone already. */
		setup->remove = true;
		pairs_set(call->arena, &setup->runtimes, RUNTIME_NAME, RUNTIME_NAME);
		return 0;
	}
	return setup_find_runtimes(setup, bindir, err);
}

static int make_change(struct engine_setup *setup, const struct file_change *change,
		       struct error *err)
{
	struct arena *arena = setup->arena;
	const char *backup = NULL;

	if (change->before) {
		backup = change_back_up(arena, setup->root, change,
					path_parent(arena, setup->config), err);
		if (!backup)
			return -1;
	}
	if (change_apply(arena, setup->root, change, err) < 0)
		return -1;
	printf("%s %s", change->after ? "Wrote" : "Removed", text_printable(arena, change->path));
	if (backup)
		printf("; the old one is %s", text_printable(arena, backup));
	puts(".");
	return 0;
}

static void print_outcome(struct invocation *call, const struct engine *engine,
			  const struct engine_setup *setup)
{
	const struct setup_options *options = call->options;

	FOR_EACH(note, &setup->notes)
		puts(text_printable(call->arena, *note));
	if (setup->changes.count == 0)
		puts("Nothing to change.");
	else if (engine->service && !options->dry_run)
		printf("To take effect: systemctl %s%s %s\n",
		       user_config(call, engine) ? "--user " : "", engine->reload, engine->service);
	else if (!options->dry_run)
		puts("It takes effect at once: there is nothing to reload.");
}

static int run(struct invocation *call, struct error *err)
{
	const struct setup_options *options = call->options;
	const struct engine *engine = find_engine(call->args.items[0]);
	const char *sysroot = options->sysroot ?: "/";
	AUTO_CLOSE int root = open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct engine_setup setup = {.arena = call->arena, .root = root};

	if (root < 0)
		return fail_errno(err, "open %s", sysroot);
	if (!engine)
		return fail(err, "unknown engine \"%s\"; choose docker, containerd, podman or crio",
			    call->args.items[0]);
	if (prepare(call, engine, &setup, err) < 0)
		return -1;
	if (engine->plan(&setup, err) < 0) {
		if (!setup.remove && setup.by_hand)
			printf("Nothing was changed. These are the lines to add by hand:\n\n%s\n",
			       setup.by_hand);
		return -1;
	}
	FOR_EACH(change, &setup.changes) {
		if (options->dry_run)
			printf("Would %s %s:\n%s", change->after ? "write" : "remove",
			       text_printable(call->arena, change->path),
			       change_describe(call->arena, change));
		else if (make_change(&setup, change, err) < 0)
			return -1;
	}
	print_outcome(call, engine, &setup);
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
