#include "serve/common/languages.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/log.h"
#include "serve/common/job_order.h"
#include "json/schema.h"

#define SYSTEM_FILE "/etc/redoubt/languages.json"
#define FORMAT_VERSION 1

EMBED_FILE(built_in_languages, "deploy/serve/languages.json");

struct entry {
	const char *file;
	struct strings command;
	const char *needs;
	const char *rootfs;
	const char *policy;
};

struct named_entry {
	const char *name;
	struct entry entry;
};

struct document {
	uint32_t version;
	struct {
		LIST_OF(struct named_entry);
	} entries;
};

static const struct json_field entry_fields[] = {
	JSON_FIELD(struct entry, file, "file", json_string, JSON_REQUIRED),
	JSON_FIELD(struct entry, command, "command", json_strings, JSON_REQUIRED),
	JSON_FIELD(struct entry, needs, "needs", json_string),
	JSON_FIELD(struct entry, rootfs, "rootfs", json_string),
	JSON_FIELD(struct entry, policy, "policy", json_string),
	{0},
};
static const struct json_type entry_type = JSON_CLOSED_STRUCT(struct entry, entry_fields);
static const struct json_type entries_type = JSON_MAP(entry_type);
static const struct json_type version_type = JSON_INTEGER(uint32_t, 1, FORMAT_VERSION);
static const struct json_field document_fields[] = {
	JSON_FIELD(struct document, version, "version", version_type),
	JSON_FIELD(struct document, entries, "languages", entries_type, JSON_REQUIRED),
	{0},
};
static const struct json_type document_type = JSON_CLOSED_STRUCT(struct document, document_fields);

static int resolve(struct arena *arena, const struct service_config *config,
		   const struct entry *entry, struct language *language, struct error *err)
{
	const char *rootfs = entry->rootfs ? entry->rootfs : config->rootfs;
	const char *policy = entry->policy ? entry->policy : config->policy;
	char path[PATH_MAX];

	if (rootfs && !realpath(rootfs, path))
		return fail_errno(err, "rootfs %s", rootfs);
	if (policy_load(arena, policy ? policy : JOB_DEFAULT_POLICY, &language->policy, err) < 0)
		return -1;
	language->rootfs = rootfs ? arena_strdup(arena, path) : NULL;
	language->file = entry->file;
	language->command = entry->command;
	language->limits = job_default_limits(&language->policy);
	return 0;
}

static int add(struct arena *arena, const struct service_config *config,
	       const struct named_entry *named, struct languages *languages, struct error *err)
{
	const struct entry *entry = &named->entry;
	struct language language = {.name = named->name};
	const char *needs;

	if (!order_label_is_valid(named->name))
		return fail(err, "a name is " ORDER_LABEL_RULE);
	if (!job_name_is_valid(entry->file))
		return fail(err, "file: expected a name below " JOB_WORK_DIRECTORY);
	if (!entry->command.count)
		return fail(err, "command: it is empty");
	if (resolve(arena, config, entry, &language, err) < 0)
		return -1;
	needs = entry->needs ? entry->needs : entry->command.items[0];
	if (job_can_run(language.rootfs, needs))
		*list_add(arena, languages) = language;
	else
		log_warning("language %s is left out: jobs cannot run %s, since %s", named->name,
			    needs,
			    language.rootfs ? arena_printf(arena, "it is not installed in %s",
							   language.rootfs)
					    : "it is not installed below /usr, which is all that "
					      "they see of the host's programs");
	return 0;
}

int languages_load(struct arena *arena, const struct service_config *config,
		   struct languages *languages, struct error *err)
{
	const char *path = config->languages;
	struct document document = {0};
	struct languages loaded = {0};
	struct entry bare = {0};

	if (!path && access(SYSTEM_FILE, F_OK) == 0)
		path = SYSTEM_FILE;
	if ((path ? json_decode_file(arena, AT_FDCWD, path, &document_type, &document, err)
		  : json_decode_text(arena, built_in_languages, strlen(built_in_languages),
				     &document_type, &document, err)) < 0)
		return -1;
	strings_add(arena, &bare.command, "true");
	if (resolve(arena, config, &bare, list_add(arena, &loaded), err) < 0)
		return -1;
	FOR_EACH(named, &document.entries)
		if (add(arena, config, named, &loaded, err) < 0)
			return fail_context(err, "%s: languages.%s", path ? path : "built-in",
					    named->name);
	*languages = loaded;
	return 0;
}

const struct language *languages_find(const struct languages *languages, const char *name)
{
	FOR_EACH(language, languages)
		if (text_equal(language->name, name))
			return language;
	return NULL;
}
