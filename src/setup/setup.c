#include "setup/setup.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/path.h"

#define POLICY_FILES "/etc/redoubt/policies/*.json"

/* One is not for hostile code, and the other is for workspaces. */
#define POLICIES_ON_REQUEST "learn agent"

#define DROP_IN_HEADING "# Written by \"redoubt setup\", which replaces or removes this file.\n"

bool setup_is_program(const struct engine_setup *setup, const char *path)
{
	AUTO_CLOSE int fd = inroot_open(setup->root, path, O_PATH);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       (status.st_mode & S_IXUSR);
}

int setup_installed_policies(struct engine_setup *setup, struct strings *names, struct error *err)
{
	struct strings files = {0};

	if (config_glob(setup->arena, setup->root, POLICY_FILES, &files, err) < 0)
		return -1;
	FOR_EACH(file, &files) {
		const char *name = path_name(*file);

		strings_add(setup->arena, names,
			    arena_copy(setup->arena, name, strlen(name) - strlen(".json")));
	}
	return 0;
}

int setup_find_runtimes(struct engine_setup *setup, const char *directory, struct error *err)
{
	struct arena *arena = setup->arena;
	struct strings policies = text_split(arena, BUILT_IN_POLICIES, " ");
	const struct strings on_request = text_split(arena, POLICIES_ON_REQUEST, " ");
	const char *program = path_absolute(arena, directory, RUNTIME_NAME);

	if (!setup_is_program(setup, program))
		return fail_code(err, ENOENT, "%s is not installed; --bindir names its directory",
				 program);
	if (setup_installed_policies(setup, &policies, err) < 0)
		return -1;
	pairs_set(arena, &setup->runtimes, RUNTIME_NAME, program);
	FOR_EACH(policy, &policies) {
		const char *link = arena_printf(arena, "%s-%s", program, *policy);
		const bool is_optional = strings_contain(&on_request, *policy);

		if (text_equal(path_name(link), setup->named))
			continue;
		if (setup_is_program(setup, link))
			pairs_set(arena, is_optional ? &setup->optional : &setup->runtimes,
				  path_name(link), link);
		else if (!is_optional)
			setup_note(setup, "To register the policy %s, add --policy %s.", *policy,
				   *policy);
	}
	return 0;
}

/* The engines' formats all quote a program's path. */
static bool was_registered(const struct engine_setup *planned, const char *runtime)
{
	const char *ending = arena_printf(planned->arena, "/%s\"", runtime);

	FOR_EACH(change, &planned->changes)
		if (change->before && strstr(change->before, ending))
			return true;
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->key, ((const struct pair *)b)->key);
}

int setup_plan(struct engine_setup *setup, const struct engine *engine, struct error *err)
{
	/* What a plan without them would take out shows which ones were asked for earlier. */
	struct engine_setup without = {setup->arena, setup->root, setup->config, setup->runtimes};

	if (setup->optional.count && engine->plan(&without, err) == 0)
		FOR_EACH(runtime, &setup->optional)
			if (was_registered(&without, runtime->key))
				pairs_set(setup->arena, &setup->runtimes, runtime->key,
					  runtime->value);

	/* One order, however each came here, so that a second run changes nothing. */
	qsort(setup->runtimes.items, setup->runtimes.count, sizeof(struct pair), compare_names);
	return engine->plan(setup, err);
}

bool is_runtime_name(const char *name)
{
	return name && (text_equal(name, RUNTIME_NAME) || text_after(name, RUNTIME_NAME "-"));
}

void setup_change(struct engine_setup *setup, const char *path, const char *before,
		  const char *after)
{
	if (!text_equal(before, after))
		*list_add(setup->arena, &setup->changes) =
			(struct file_change){path, before, after};
}

int setup_check_default(const struct engine_setup *setup, const char *key, const char *name,
			struct error *err)
{
	if ((setup->remove && is_runtime_name(name)) ||
	    (setup->drops_named && text_equal(name, setup->named)))
		return fail_code(err, EBUSY, "%s is \"%s\"; choose another default first", key,
				 name);
	if (!setup->drops_named && text_equal(name, RUNTIME_NAME "-learn"))
		return fail(
			err,
			"%s is \"%s\", which is not for hostile code; choose another default first",
			key, name);
	return 0;
}

int setup_read_toml(struct engine_setup *setup, const char *path, struct toml *document,
		    struct error *err)
{
	const char *text;

	if (config_read(setup->arena, setup->root, path, &text, err) < 0)
		return -1;
	if (toml_parse(setup->arena, text ?: "", document, err) < 0)
		return fail_context(err, "%s", path);
	return 0;
}

int setup_plan_drop_in(struct engine_setup *setup, const char *path, const char *lines,
		       struct error *err)
{
	const char *after = arena_printf(setup->arena, DROP_IN_HEADING "%s", lines);
	const char *before;

	if (config_read(setup->arena, setup->root, path, &before, err) < 0)
		return -1;
	setup_change(setup, path, before, setup->remove ? NULL : after);
	return 0;
}
