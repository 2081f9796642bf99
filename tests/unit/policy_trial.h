/* One trial of hardening: a config, a policy, and a host on which root is the caller. */
#pragma once

#include "test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "policy/facts.h"

#define HOST_MEMORY (8 * GIB)

struct trial {
	struct arena *arena;
	struct error *err;
	struct host host;
	struct runtime_paths paths;
	struct spec spec;
	struct policy policy;
	struct host_facts *facts;
	struct hardening hardening;
	struct changes changes;
};

/* Tests write JSON with single quotes. */
static inline const char *requote(struct arena *arena, const char *text)
{
	char *copy = arena_strdup(arena, text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return copy;
}

static inline void decode_over(struct trial *trial, const char *text, const struct json_type *type,
			       void *out)
{
	struct error *err = trial->err;

	text = requote(trial->arena, text);
	assert_succeeds(json_decode_text(trial->arena, text, strlen(text), type, out, err));
}

#define OTHER_NAMESPACES "{'type':'pid'},{'type':'ipc'},{'type':'uts'},{'type':'mount'}"

/* `settings` lies over the named policy, and `config` over a small ordinary config. */
static inline struct trial *trial_new(struct arena *arena, struct error *err, const char *policy,
				      const char *settings, const char *config)
{
	struct trial *trial = arena_new(arena, struct trial);

	*trial = (struct trial){
		.arena = arena,
		.err = err,
		.host = {.arena = arena, .initial_user_namespace = true, .privileged = true},
		.paths = {.state_root = "/run/redoubt", .bundle = "/bundle"},
	};
	assert_succeeds(policy_load_from(arena, "/nonexistent", policy, &trial->policy, err));
	decode_over(trial, settings, &policy_type, &trial->policy);
	decode_over(trial,
		    "{'root':{'path':'rootfs'},'process':{'args':['sh'],'cwd':'/'},"
		    "'linux':{'namespaces':[" OTHER_NAMESPACES ",{'type':'network'}]}}",
		    &spec_type, &trial->spec);
	if (*config)
		decode_over(trial, arena_printf(arena, "{'root':{'path':'rootfs'},%s}", config),
			    &spec_type, &trial->spec);
	return trial;
}

/* The facts are the real host's, but for its memory, crash handler and AppArmor. */
static inline struct host_facts *trial_gather(struct trial *trial)
{
	struct memory_amount *fallback = &trial->policy.memory.fallback;
	struct error *err = trial->err;

	assert_succeeds(spec_settle(trial->arena, "/bundle", &trial->spec, err));
	trial->changes = (struct changes){0};
	if (fallback->percent)
		*fallback = (struct memory_amount){HOST_MEMORY * fallback->percent / 100};
	policy_settle(trial->arena, &trial->spec, &trial->policy, &trial->changes);
	trial->facts = facts_gather(trial->arena, &trial->host, &trial->paths, &trial->policy,
				    &trial->spec, err);
	assert_succeeds(trial->facts ? 0 : -1);
	trial->facts->apparmor = trial->facts->has_crash_handler = false;
	trial->facts->huge_page_sizes = (struct strings){0};
	return trial->facts;
}

static inline int trial_harden(struct trial *trial)
{
	struct host_facts *facts = trial->facts ? trial->facts : trial_gather(trial);

	trial->facts = NULL;
	return harden_with_facts(trial->arena, &trial->policy, facts, &trial->spec,
				 &trial->hardening, &trial->changes, trial->err);
}

/* The first update of the hardened container. */
static inline int trial_update(struct trial *trial, struct resources *update)
{
	return harden_resources(trial->arena, &trial->policy, &trial->hardening,
				&trial->spec.platform.resources.cpu, update, trial->err);
}

static inline const char *encoded(struct arena *arena, const struct json_type *type, const void *in)
{
	return json_encode_text(arena, type, in, NULL).data;
}

/* A refusal names its setting, and has none of the words by which engines guess 126 or 127. */
static inline void assert_refusal(int result, const struct error *err, const char *setting)
{
	static const char *const misread[] = {
		"permission denied", "a directory", "not found",       "no such file",
		"not permitted",     "cannot find", "open executable", "\n",
	};

	assert_contains(result < 0 ? err->text : "it was allowed", setting);
	assert_int_equal(err->code, EPERM);
	assert_contains(err->text, "policy \"");
	for (size_t i = 0; i < ARRAY_SIZE(misread); i++)
		assert_null(strcasestr(err->text, misread[i]));
}

static inline struct mount *trial_bind(struct trial *trial, const char *source,
				       const char *destination, const char *options)
{
	struct mount *mount = list_add(trial->arena, &trial->spec.mounts);

	*mount = (struct mount){.destination = destination,
				.source = source,
				.options = text_split(trial->arena, options, " ")};
	return mount;
}

static inline struct trial *binding(struct arena *arena, struct error *err, const char *settings,
				    const char *source, const char *options)
{
	struct trial *trial = trial_new(arena, err, "hardened", settings, "");

	trial_bind(trial, source, "/mnt", options);
	return trial;
}

/* `why` is NULL where the bind is allowed. */
static inline void assert_verdict(struct trial *trial, const char *why)
{
	struct error *err = trial->err;

	if (why)
		assert_refusal(trial_harden(trial), err, why);
	else
		assert_succeeds(trial_harden(trial));
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
			       struct FTW *position)
{
	(void)status, (void)kind, (void)position;
	return remove(path);
}

static inline void remove_tree(const char **path)
{
	nftw(*path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

#define AUTO_REMOVE __attribute__((cleanup(remove_tree)))

/* Not below $TMPDIR, which may be a place that policies guard. */
static inline const char *temporary_directory(struct arena *arena)
{
	const char *path = mkdtemp(arena_strdup(arena, "/tmp/policy-test-XXXXXX"));

	assert_non_null(path);
	return path;
}
