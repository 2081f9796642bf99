#include "serve/common/templates.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "serve/common/job_order.h"
#include "serve/common/request_limits.h"
#include "workspace/workspace.h"

#define SYSTEM_FILE "/etc/redoubt/templates.json"
#define FORMAT_VERSION 1
#define DEFAULT_POLICY "agent"

struct template_entry {
	const char *image, *rootfs, *policy, *user;
	struct job_limits limits;
	struct pairs env;
	bool public_ports;
};

struct named_template {
	const char *name;
	struct template_entry entry;
};

struct templates_file {
	uint32_t version;
	struct {
		LIST_OF(struct named_template);
	} entries;
};

static const struct json_field entry_fields[] = {
	JSON_FIELD(struct template_entry, image, "image", json_string),
	JSON_FIELD(struct template_entry, rootfs, "rootfs", json_string),
	JSON_FIELD(struct template_entry, policy, "policy", json_string),
	JSON_FIELD(struct template_entry, limits, "limits", limits_type),
	JSON_FIELD(struct template_entry, user, "user", json_string),
	JSON_FIELD(struct template_entry, env, "env", json_pairs),
	JSON_FIELD(struct template_entry, public_ports, "public_ports", json_bool),
	{0},
};
static const struct json_type entry_type = JSON_CLOSED_STRUCT(struct template_entry, entry_fields);
static const struct json_type entries_type = JSON_MAP(entry_type);
static const struct json_type version_type = JSON_INTEGER(uint32_t, 1, FORMAT_VERSION);
static const struct json_field file_fields[] = {
	JSON_FIELD(struct templates_file, version, "version", version_type),
	JSON_FIELD(struct templates_file, entries, "templates", entries_type, JSON_REQUIRED),
	{0},
};
static const struct json_type file_type = JSON_CLOSED_STRUCT(struct templates_file, file_fields);

static const struct named_template built_in[] = {{TEMPLATE_DEFAULT}, {"code-interpreter-v1"}};

int environment_check(const struct pairs *env, struct error *err)
{
	if (env->count > ENVIRONMENT_MAX)
		return fail_code(err, E2BIG, "there are more than %d variables", ENVIRONMENT_MAX);
	FOR_EACH(variable, env)
		if (!*variable->key || strchr(variable->key, '='))
			return fail(err, "\"%.64s\" is no name for a variable", variable->key);
	return 0;
}

static int check(const struct named_template *named, struct error *err)
{
	const struct template_entry *entry = &named->entry;

	if (!order_label_is_valid(named->name))
		return fail(err, "a name is " ORDER_LABEL_RULE);
	if (entry->image && entry->rootfs)
		return fail(err, "image and rootfs contradict each other");
	if (entry->user && !order_label_is_valid(entry->user))
		return fail(err, "user: a name is " ORDER_LABEL_RULE);
	if (entry->limits.wall_ms || entry->limits.cpu_ms || entry->limits.output_bytes)
		return fail(err, "limits: a template has only memory, cpus, pids and scratch");
	return environment_check(&entry->env, err) < 0 ? fail_context(err, "env") : 0;
}

static int add(struct arena *arena, const struct service_config *config,
	       const struct named_template *named, struct templates *templates, struct error *err)
{
	const struct template_entry *entry = &named->entry;
	const char *rootfs = entry->image ? NULL : entry->rootfs ?: config->rootfs;
	struct template template = {named->name, entry->rootfs ? NULL : entry->image ?: config->image,
				    .user = entry->user ?: TEMPLATE_USER, .env = entry->env, .public_ports = entry->public_ports};
	char path[PATH_MAX];

	if (check(named, err) < 0 ||
	    policy_load(arena, entry->policy ?: config->policy ?: DEFAULT_POLICY, &template.policy,
			err) < 0)
		return -1;
	if (rootfs && !realpath(rootfs, path))
		return fail_errno(err, "rootfs %s", rootfs);
	template.rootfs = rootfs ? arena_strdup(arena, path) : NULL;
	template.limits =
		workspace_limits(arena, &(struct job_description){.policy = &template.policy,
								  .limits = entry->limits});
	*list_add(arena, templates) = template;
	return 0;
}

int templates_load(struct arena *arena, const struct service_config *config,
		   struct templates *templates, struct error *err)
{
	const char *path = config->templates;
	struct templates_file file = {0};
	struct templates loaded = {0};

	*templates = loaded;
	if (!config->quota.workspaces)
		return 0;
	if (!path && access(SYSTEM_FILE, F_OK) == 0)
		path = SYSTEM_FILE;
	if (path && json_decode_file(arena, AT_FDCWD, path, &file_type, &file, err) < 0)
		return -1;
	FOR_EACH(named, &file.entries)
		if (add(arena, config, named, &loaded, err) < 0)
			return fail_context(err, "%s: templates.%s", path, named->name);
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (!templates_find(&loaded, built_in[i].name) &&
		    add(arena, config, &built_in[i], &loaded, err) < 0)
			return fail_context(err, "the template %s", built_in[i].name);
	*templates = loaded;
	return 0;
}

const struct template *templates_find(const struct templates *templates, const char *name)
{
	FOR_EACH(template, templates)
		if (text_equal(template->name, name))
			return template;
	return NULL;
}
