#include "setup/setup.h"

#include <sys/stat.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/path.h"

#define POLICY_FILES "/etc/redoubt/policies/*.json"
#define DROP_IN_HEADING "# Written by \"redoubt setup\", which replaces or removes this file.\n"

static bool is_program(int root, const char *path)
{
	AUTO_CLOSE int fd = inroot_open(root, path, O_PATH);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       (status.st_mode & S_IXUSR);
}

int setup_find_runtimes(struct engine_setup *setup, const char *directory, struct error *err)
{
	struct arena *arena = setup->arena;
	struct strings policies = text_split(arena, BUILT_IN_POLICIES, " ");
	const char *program = path_absolute(arena, directory, RUNTIME_NAME);
	struct strings files = {0};

	if (!is_program(setup->root, program))
		return fail_code(err, ENOENT, "%s is not installed; --bindir names its directory",
				 program);
	if (config_glob(arena, setup->root, POLICY_FILES, &files, err) < 0)
		return -1;
	FOR_EACH(file, &files) {
		const char *name = path_name(*file);

		strings_add(arena, &policies,
			    arena_copy(arena, name, strlen(name) - strlen(".json")));
	}
	pairs_set(arena, &setup->runtimes, RUNTIME_NAME, program);
	FOR_EACH(policy, &policies) {
		const char *link = arena_printf(arena, "%s-%s", program, *policy);

		if (is_program(setup->root, link))
			pairs_set(arena, &setup->runtimes, path_name(link), link);
		else
			setup_note(setup, "To register the policy %s, make %s a link to %s.",
				   *policy, link, RUNTIME_NAME);
	}
	return 0;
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
	if (setup->remove && is_runtime_name(name))
		return fail_code(err, EBUSY, "%s is \"%s\"; choose another default first", key,
				 name);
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
