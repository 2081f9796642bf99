#include "setup/policy_trial.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "confine/policy_filter.h"
#include "confine/syscall_table.h"
#include "copy/copy.h"
#include "policy/needs.h"

struct trial {
	struct engine_setup *setup;
	const struct policy_candidate *candidate;
	const char *directory;
	int dir;
	struct strings sound; /* the installed policies that load without the candidate */
};

static const char *replaced(struct arena *arena, const char *text, const char *old, const char *new)
{
	struct text out = {.arena = arena};

	for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
		text_printf(&out, "%.*s%s", (int)(at - text), text, new);
	text_add(&out, text);
	return text_string(&out);
}

/* Errors name the files as the user knows them. */
static int load(const struct trial *trial, const char *name, struct policy *policy,
		struct error *err)
{
	const struct policy_candidate *candidate = trial->candidate;
	struct arena *arena = trial->setup->arena;
	const char *text;

	if (policy_load_from(arena, trial->directory, name, policy, err) == 0)
		return 0;
	text = err->text;
	if (candidate->text)
		text = replaced(
			arena, text,
			arena_printf(arena, "%s/%s.json", trial->directory, candidate->name),
			candidate->origin);
	text = replaced(arena, text, trial->directory, POLICY_DIRECTORY);
	return fail_code(err, err->code, "%s", text);
}

static int copy_installed(struct trial *trial, struct error *err)
{
	struct engine_setup *setup = trial->setup;
	struct strings names = {0};

	if (setup_installed_policies(setup, &names, err) < 0)
		return -1;
	FOR_EACH(name, &names) {
		const char *path = arena_printf(setup->arena, POLICY_DIRECTORY "/%s.json", *name);
		const char *text = NULL;
		struct error unreadable;

		/* Such a file matters only to a policy that extends it, which then fails. */
		config_read(setup->arena, setup->root, path, &text, &unreadable);
		if (text &&
		    file_create(trial->dir, path_name(path), text, strlen(text), 0600, err) < 0)
			return -1;
	}
	FOR_EACH(name, &names)
		if (load(trial, *name, &(struct policy){0}, err) == 0)
			strings_add(setup->arena, &trial->sound, *name);
	return 0;
}

static int check_calls(struct arena *arena, const struct policy *policy, struct error *err)
{
	if (!policy->syscalls.profile || !policy->syscalls.allow.count)
		return 0;
	if (libseccomp_load(err) < 0 ||
	    !policy_filter_compile(arena, &policy->syscalls, false, err))
		return fail_context(err, "seccomp");
	return 0;
}

/* Where set-uid programs work, ping does not start without NET_RAW, which it then does without. */
static bool is_powerless(const struct policy *policy, const char *capability)
{
	return policy->remap && !policy->namespaces.allow_nested &&
	       capability_needs_host_ids(capability) &&
	       (policy->no_new_privs || !text_equal(capability, "CAP_NET_RAW"));
}

static void add_notes(struct engine_setup *setup, const struct policy *policy)
{
	if (policy->syscalls.learn)
		setup_note(setup,
			   "The policy %s allows what it records. It is not for hostile code, so "
			   "never make it a default.",
			   policy->name);
	if (!policy->remap && !text_equal(policy->name, "compat"))
		setup_note(setup,
			   "The policy %s does not remap root: a container's root is the host's.",
			   policy->name);
	FOR_EACH(name, &policy->capabilities.allow)
		if (is_powerless(policy, *name))
			setup_note(setup,
				   "The policy %s lists %s, which has no effect without \"remap\": "
				   "false.",
				   policy->name, *name);
}

static int fail_to_load(const struct policy_candidate *candidate, struct error *err)
{
	const struct error cause = *err;

	if (err->code == ELOOP && candidate->text)
		return fail_code(err, ELOOP,
				 "%s: a policy cannot replace one that it extends; choose another "
				 "name with --name",
				 candidate->origin);
	if (err->code == ENOENT && candidate->text)
		return fail_code(err, ENOENT, "%s; install the policy that it extends first",
				 cause.text);
	if (err->code == ENOENT && access(candidate->name, F_OK) == 0)
		return fail_code(err, ENOENT, "%s; for the file of that name, give ./%s",
				 cause.text, candidate->name);
	return -1;
}

static int try_candidate(struct trial *trial, struct error *err)
{
	const struct policy_candidate *candidate = trial->candidate;
	struct arena *arena = trial->setup->arena;
	struct policy policy;

	if (copy_installed(trial, err) < 0 ||
	    (candidate->text &&
	     file_replace(trial->dir, arena_printf(arena, "%s.json", candidate->name),
			  candidate->text, strlen(candidate->text), 0600, err) < 0))
		return -1;
	if (load(trial, candidate->name, &policy, err) < 0)
		return fail_to_load(candidate, err);
	if (check_calls(arena, &policy, err) < 0)
		return fail_context(err, "policy %s", candidate->origin ?: candidate->name);
	FOR_EACH(name, &trial->sound)
		if (load(trial, *name, &(struct policy){0}, err) < 0)
			return fail_context(err, "that would break the policy %s", *name);
	add_notes(trial->setup, &policy);
	return 0;
}

int policy_trial_run(struct engine_setup *setup, const struct policy_candidate *candidate,
		     struct error *err)
{
	const char *temporary = getenv("TMPDIR");
	const char *parent = temporary && *temporary == '/' ? temporary : "/tmp";
	char *directory = arena_printf(setup->arena, "%s/redoubt-setup-XXXXXX", parent);
	AUTO_CLOSE int above = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int dir = -1;
	struct error ignored;
	int result;

	if (above < 0 || !mkdtemp(directory))
		return fail_errno(err, "make a directory in %s", parent);
	dir = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	result = dir < 0 ? fail_errno(err, "open %s", directory)
			 : try_candidate(&(struct trial){setup, candidate, directory, dir}, err);
	copy_remove(above, path_name(directory), &ignored);
	return result;
}
