/* Finding a policy, and reading it on top of those that it extends. */
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "policy/values.h"

#define DEFAULT_POLICY "hardened"
#define MAX_ANCESTORS 16

EMBED_FILE(policy_text_compat, "policies/compat.json");
EMBED_FILE(policy_text_persistent, "policies/persistent.json");
EMBED_FILE(policy_text_hardened, "policies/hardened.json");
EMBED_FILE(policy_text_ephemeral, "policies/ephemeral.json");
EMBED_FILE(policy_text_agent, "policies/agent.json");
EMBED_FILE(policy_text_learn, "policies/learn.json");
EMBED_FILE(policy_text_untrusted, "policies/untrusted.json");
EMBED_FILE(policy_text_gvisor, "policies/gvisor.json");

static const struct pair built_in[] = {
	{"compat", policy_text_compat},	      {"persistent", policy_text_persistent},
	{"hardened", policy_text_hardened},   {"ephemeral", policy_text_ephemeral},
	{"untrusted", policy_text_untrusted}, {"learn", policy_text_learn},
	{"agent", policy_text_agent},	      {"gvisor", policy_text_gvisor},
};

struct loader {
	struct arena *arena;
	const char *directory;
	struct strings heirs; /* the files that are waiting for the one being read */
	struct policy policy;
};

static const char *built_in_text(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (text_equal(built_in[i].key, name))
			return built_in[i].value;
	return NULL;
}

static bool names_file(const char *name)
{
	return strchr(name, '/') || text_ends_with(name, ".json");
}

static const char *file_for_name(const struct loader *loader, const char *name)
{
	return arena_printf(loader->arena, "%s/%s.json", loader->directory, name);
}

/* Avoids errno's own words for a missing file, which engines take for a missing program. */
static int fail_missing(const struct loader *loader, const char *name, struct error *err)
{
	struct strings names = {0};
	struct strings files = {0};

	if (names_file(name))
		return fail_code(err, ENOENT, "the policy file %s is missing", name);
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		strings_add(loader->arena, &names, built_in[i].key);
	if (directory_list(loader->arena, AT_FDCWD, loader->directory, &files, err) < 0)
		files.count = 0;
	FOR_EACH(file, &files)
		if (text_ends_with(*file, ".json"))
			strings_add(
				loader->arena, &names,
				arena_copy(loader->arena, *file, strlen(*file) - strlen(".json")));
	return fail_code(err, ENOENT,
			 "unknown policy \"%.100s\": it is neither built in nor in %s; the nearest "
			 "is \"%s\"",
			 name, loader->directory, text_nearest(&names, name));
}

/* Settings that contradict each other, and would leave a layer silently absent. */
static int check_consistency(const struct policy *policy, struct error *err)
{
	if (policy->traffic.allow.count && !policy->traffic.filtered)
		return fail(err, "network.allow: has no effect unless network.filter is true");
	if (policy->rootfs == ROOTFS_EPHEMERAL && !policy->scratch.bytes)
		return fail(err, "scratch.size: an ephemeral rootfs needs one");
	if (policy->syscalls.learn && !policy->syscalls.profile)
		return fail(err, "learn: needs a seccomp.profile to compare the calls with");
	if (policy->audit.sustained_ms && !policy->audit.millicpus)
		return fail(err, "audit.cpu_sustained: has no effect without audit.cpu");
	if (strings_contain(&policy->scratch.paths, "/") ||
	    strings_contain(&policy->scratch.extra_paths, "/"))
		return fail(err, "scratch: \"/\" cannot be a path; set rootfs to \"ephemeral\"");
	return 0;
}

static int load(struct loader *loader, const char *name, struct error *err);

/* A file that names no parent extends the default, so that leaving a key out never loosens. */
static int load_parent(struct loader *loader, const char *path, const struct json *document,
		       struct error *err)
{
	const struct json *extends = json_member(document, "extends");
	const char *parent = extends ? scalar_text(extends) : DEFAULT_POLICY;

	if (!extends && !path)
		return 0;
	if (!*parent)
		return fail_at(extends, err, "expected a policy's name or file");
	if (path && names_file(parent) && parent[0] != '/')
		parent = arena_printf(loader->arena, "%s/%s", path_parent(loader->arena, path),
				      parent);
	if (load(loader, parent, err) < 0)
		return fail_context(err, "extends");
	return 0;
}

/* `path` is NULL for a built-in policy. */
static int apply(struct loader *loader, const char *path, const struct json *document,
		 struct error *err)
{
	if (load_parent(loader, path, document, err) < 0)
		return -1;
	loader->policy.description = NULL;
	if (json_decode(loader->arena, document, &policy_type, &loader->policy, err) < 0)
		return -1;
	return check_consistency(&loader->policy, err);
}

static int load_file(struct loader *loader, const char *name, struct error *err)
{
	const char *path = names_file(name) ? name : file_for_name(loader, name);
	struct json *document;

	if (strings_contain(&loader->heirs, path) || loader->heirs.count > MAX_ANCESTORS)
		return fail_code(err, ELOOP,
				 "the policies extend each other in a loop, or more "
				 "than %d deep",
				 MAX_ANCESTORS);
	strings_add(loader->arena, &loader->heirs, path);
	if (json_parse_file(loader->arena, AT_FDCWD, path, &document, err) < 0)
		return err->code == ENOENT ? fail_missing(loader, name, err)
					   : fail_context(err, "policy");
	if (apply(loader, path, document, err) < 0)
		return fail_context(err, "policy %s", path);
	return 0;
}

static int load(struct loader *loader, const char *name, struct error *err)
{
	const char *text = built_in_text(name);
	struct json *document;

	if (!text)
		return load_file(loader, name, err);

	/* To ignore such a file would run containers without what its author put there. */
	if (access(file_for_name(loader, name), F_OK) == 0)
		return fail(err, "policy %s: that name is a built-in policy's; choose another",
			    file_for_name(loader, name));
	if (json_parse(loader->arena, text, strlen(text), &document, err) < 0)
		return -1;
	return apply(loader, NULL, document, err);
}

int policy_load_from(struct arena *arena, const char *directory, const char *name_or_file,
		     struct policy *policy, struct error *err)
{
	struct loader loader = {.arena = arena, .directory = directory};

	if (load(&loader, name_or_file, err) < 0)
		return -1;
	*policy = loader.policy;
	policy->name = name_or_file;
	policy->extends = NULL;
	return 0;
}

int policy_load(struct arena *arena, const char *name_or_file, struct policy *policy,
		struct error *err)
{
	return policy_load_from(arena, POLICY_DIRECTORY, name_or_file, policy, err);
}

int policy_select(struct arena *arena, const char *flag, const char *program,
		  const struct settings *settings, struct policy *policy, struct error *err)
{
	const char *suffix = program ? text_after(path_name(program), "redoubt-") : NULL;

	if (flag)
		return policy_load(arena, flag, policy, err);
	if (suffix && names_file(suffix))
		return fail(err, "the program's name can choose a policy, but not a file");
	if (suffix)
		return policy_load(arena, suffix, policy, err);
	if (!settings->policy)
		return policy_load(arena, DEFAULT_POLICY, policy, err);
	if (policy_load(arena, settings->policy, policy, err) < 0)
		return fail_context(err, SETTINGS_FILE);
	if (policy->syscalls.learn)
		return fail(err,
			    SETTINGS_FILE ": a policy that learns is not for hostile code, and "
					  "cannot be the default");
	return 0;
}

/* An empty value is what a template leaves of a variable that was unset: no reason to fall back. */
static int decode_default_policy(struct arena *arena, const struct json *value, void *out,
				 struct error *err)
{
	const char *name = scalar_text(value);

	(void)arena;
	/* An engine calls from a bundle, where a relative path would find the tenant's file. */
	if (!*name || (names_file(name) && name[0] != '/'))
		return fail_at(value, err, "expected a name, or an absolute path");
	*(const char **)out = name;
	return 0;
}

int settings_load_from(struct arena *arena, const char *path, struct settings *settings,
		       struct error *err)
{
	static const struct json_type name_type = JSON_CUSTOM(char *, decode_default_policy, NULL);
	static const struct json_field fields[] = {
		JSON_FIELD(struct settings, version, "version", format_version_type),
		JSON_FIELD(struct settings, policy, "policy", name_type),
		JSON_FIELD(struct settings, audit_log, "audit_log", absolute_path_type),
		JSON_FIELD(struct settings, image_store_bytes, "image_store", size_type),
		JSON_FIELD(struct settings, snapshot_store_bytes, "snapshot_store", size_type),
		{0},
	};
	static const struct json_type type = JSON_CLOSED_STRUCT(struct settings, fields);
	struct settings loaded = {.image_store_bytes = 20 * GIB, .snapshot_store_bytes = 20 * GIB};

	if (json_decode_file(arena, AT_FDCWD, path, &type, &loaded, err) < 0) {
		if (err->code != ENOENT)
			return -1;
		if (link_read(arena, AT_FDCWD, path))
			return fail(err, "%s: the symbolic link leads nowhere", path);
	}
	*settings = loaded;
	return 0;
}

int settings_load(struct arena *arena, struct settings *settings, struct error *err)
{
	return settings_load_from(arena, SETTINGS_FILE, settings, err);
}
