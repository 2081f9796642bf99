#include "setup/own_policy.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"
#include "setup/policy_trial.h"

#define SUFFIX ".json"
#define SHIM "containerd-shim-" RUNTIME_NAME
#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define MAX_NAME 55 /* with "redoubt-", the 63 of a Kubernetes handler */
#define MAX_POLICY_BYTES MIB

static bool is_file(const struct own_policy *policy)
{
	return text_equal(policy->given, "-") || strchr(policy->given, '/') ||
	       text_ends_with(policy->given, SUFFIX);
}

static bool is_built_in(struct arena *arena, const char *name)
{
	const struct strings names = text_split(arena, BUILT_IN_POLICIES, " ");

	return strings_contain(&names, name);
}

/* What every engine takes. containerd reads a dot as a separator, and Kubernetes wants a DNS label.
 */
static bool is_good_name(const char *name)
{
	size_t length = strlen(name);

	return length && length <= MAX_NAME &&
	       !name[strspn(name, LOWER_CASE_AND_DIGITS "-_ABCDEFGHIJKLMNOPQRSTUVWXYZ")] &&
	       name[0] != '-';
}

int own_policy_name(struct arena *arena, struct own_policy *policy, struct error *err)
{
	const char *name = path_name(policy->given);

	if (policy->name && !is_file(policy))
		return fail(err, "--name goes with a file, and \"%s\" is a name", policy->given);
	if (!policy->name &&
	    (text_equal(policy->given, "-") || text_after(policy->given, "/dev/fd/") ||
	     text_equal(policy->given, "/dev/stdin")))
		return fail(err, "a policy that comes through a pipe needs --name");
	if (text_ends_with(name, SUFFIX))
		name = arena_copy(arena, name, strlen(name) - strlen(SUFFIX));
	name = policy->name ?: name;
	if (!is_good_name(name))
		return fail(
			err,
			"\"%.100s\" cannot name a runtime; give --name up to %d letters, digits "
			"and hyphens",
			name, MAX_NAME);
	if (is_file(policy) && is_built_in(arena, name))
		return fail(err, "\"%s\" is a built-in policy; choose another with --name", name);
	if (text_equal(name, "serve"))
		return fail(err, "redoubt-serve is a program; choose another name with --name");
	policy->name = name;
	return 0;
}

/* It is read once, so that what is installed is what was checked. */
static int read_given(struct arena *arena, const char *given, const char **text, struct error *err)
{
	struct text contents = {.arena = arena};

	if ((text_equal(given, "-")
		     ? file_read_fd(STDIN_FILENO, MAX_POLICY_BYTES, &contents, err)
		     : file_read(AT_FDCWD, given, MAX_POLICY_BYTES, &contents, err)) < 0)
		return -1;
	if (strlen(text_string(&contents)) != contents.length)
		return fail(err, "%s is not UTF-8 text", given);
	*text = text_string(&contents);
	return 0;
}

static int plan_file(struct engine_setup *setup, const struct own_policy *policy, struct error *err)
{
	struct policy_candidate candidate = {.name = policy->name};
	const char *path = arena_printf(setup->arena, POLICY_DIRECTORY "/%s" SUFFIX, policy->name);
	const char *before;

	if (is_file(policy)) {
		candidate.origin = text_equal(policy->given, "-") ? "stdin" : policy->given;
		if (read_given(setup->arena, policy->given, &candidate.text, err) < 0)
			return -1;
	}
	if (policy_trial_run(setup, &candidate, err) < 0 ||
	    config_read(setup->arena, setup->root, path, &before, err) < 0)
		return -1;
	if (candidate.text)
		setup_change(setup, path, before, candidate.text);
	return 0;
}

static int plan_link(struct engine_setup *setup, const char *directory, const char *name,
		     const char *target, struct error *err)
{
	const char *path = path_absolute(setup->arena, directory, name);
	AUTO_CLOSE int there = inroot_open(setup->root, path, O_PATH | O_NOFOLLOW);
	const char *now = there < 0 ? NULL : link_read(setup->arena, there, "");

	if (there < 0 && errno != ENOENT)
		return fail_errno(err, "open %s", path);
	if (there < 0)
		*list_add(setup->arena, &setup->changes) =
			(struct file_change){path, .link = target};
	else if (!now || !text_equal(path_name(now), target))
		return fail_code(
			err, EEXIST,
			"%s is in the way, and is no link to %s; choose another name with --name",
			path, target);
	return 0;
}

int own_policy_plan(struct engine_setup *setup, const struct own_policy *policy, struct error *err)
{
	struct arena *arena = setup->arena;
	const char *runtime = arena_printf(arena, RUNTIME_NAME "-%s", policy->name);
	const char *shim_link = arena_printf(arena, SHIM "-%s-v2", policy->name);

	if (plan_file(setup, policy, err) < 0 ||
	    plan_link(setup, policy->bindir, runtime, RUNTIME_NAME, err) < 0)
		return -1;
	if (policy->needs_shim_link &&
	    setup_is_program(setup, path_absolute(arena, policy->bindir, SHIM "-v2")) &&
	    plan_link(setup, policy->bindir, shim_link, SHIM "-v2", err) < 0)
		return -1;
	if (policy->needs_shim_link)
		setup_note(setup, "For ctr, it is --runtime io.containerd.%s.v2.", runtime);
	if (policy->name[strspn(policy->name, LOWER_CASE_AND_DIGITS "-")] ||
	    text_ends_with(policy->name, "-"))
		setup_note(setup,
			   "No Kubernetes RuntimeClass can name %s: it takes only lower case, "
			   "digits and hyphens.",
			   runtime);
	pairs_set(arena, &setup->runtimes, runtime, path_absolute(arena, policy->bindir, runtime));
	return 0;
}
