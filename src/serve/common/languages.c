#include "serve/common/languages.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/log.h"
#include "base/number.h"
#include "base/path.h"
#include "serve/common/job_order.h"
#include "serve/common/request_limits.h"

#define SYSTEM_FILE "/etc/redoubt/languages.json"
#define FORMAT_VERSION 2 /* it only adds keys to version 1 */
#define COMPILER_OUTPUT_BYTES MIB

EMBED_FILE(built_in_languages, "deploy/serve/languages.json");

struct entry {
	const char *file;
	struct strings command;
	const char *needs;
	const char *rootfs, *image;
	const char *policy;
	struct job_limits limits;
	struct strings env, binds;
	struct compiler *compiler;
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

static const struct json_field compiler_fields[] = {
	JSON_FIELD(struct compiler, command, "command", json_strings, JSON_REQUIRED),
	JSON_FIELD(struct compiler, limits, "limits", limits_type),
	{0},
};
const struct json_type compiler_type = JSON_CLOSED_STRUCT(struct compiler, compiler_fields);
static const struct json_type optional_compiler_type = JSON_POINTER(compiler_type);
static const struct json_field entry_fields[] = {
	JSON_FIELD(struct entry, file, "file", json_string, JSON_REQUIRED),
	JSON_FIELD(struct entry, command, "command", json_strings, JSON_REQUIRED),
	JSON_FIELD(struct entry, compiler, "compile", optional_compiler_type),
	JSON_FIELD(struct entry, needs, "needs", json_string),
	JSON_FIELD(struct entry, rootfs, "rootfs", json_string),
	JSON_FIELD(struct entry, image, "image", json_string),
	JSON_FIELD(struct entry, policy, "policy", json_string),
	JSON_FIELD(struct entry, limits, "limits", limits_type),
	JSON_FIELD(struct entry, env, "env", environment_type),
	JSON_FIELD(struct entry, binds, "binds", json_strings),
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

static int find_root(struct arena *arena, const struct service_config *config,
		     const struct entry *entry, struct language *language, struct error *err)
{
	bool has_own = entry->rootfs || entry->image;
	const char *rootfs = has_own ? entry->rootfs : config->rootfs;
	const struct image_request wanted = {has_own ? entry->image : config->image,
					     .shows_progress = true};
	char path[PATH_MAX];

	if (rootfs && wanted.reference)
		return fail(err, "image and rootfs contradict each other");
	if (wanted.reference) {
		struct host *host = arena_new(arena, struct host);

		language->image = arena_new(arena, struct image);
		if (host_probe(arena, host, err) < 0 ||
		    image_open(host, &wanted, language->image, err) < 0)
			return -1;
		language->rootfs = language->image->rootfs;
	} else if (rootfs) {
		if (!realpath(rootfs, path))
			return fail_errno(err, "rootfs %s", rootfs);
		language->rootfs = arena_strdup(arena, path);
	}
	return 0;
}

/* Many clients share a language, so none of them stands in for the files' owner. */
static int add_bind(struct arena *arena, const char *spelling, struct job_binds *binds,
		    struct error *err)
{
	const char *colon = strrchr(spelling, ':');
	const char *source =
		colon ? arena_copy(arena, spelling, (size_t)(colon - spelling)) : spelling;
	const char *place = colon ? colon + 1 : spelling;
	const char *destination = path_absolute(arena, "/", place);
	char path[PATH_MAX];

	if (*place != '/' || text_equal(destination, "/") ||
	    text_equal(destination, JOB_WORK_DIRECTORY))
		return fail(err, "expected PATH or SOURCE:PATH, where PATH is absolute, and is "
				 "neither / nor " JOB_WORK_DIRECTORY);
	if (!realpath(source, path))
		return fail_errno(err, "%s", source);
	*list_add(arena, binds) =
		(struct job_bind){arena_strdup(arena, path), destination, .as_stranger = true};
	return 0;
}

static int set_compiler(const struct compiler *given, struct language *language, struct error *err)
{
	struct job_limits limits = job_default_limits(&language->policy);

	limits.output_bytes = COMPILER_OUTPUT_BYTES;
	limits.scratch_bytes = language->limits.scratch_bytes;
	job_limits_replace(&limits, &given->limits);
	if (!given->command.count)
		return fail(err, "compile.command: it is empty");
	if (limits.scratch_bytes < language->limits.scratch_bytes)
		return fail(err, "compile.limits.scratch: it is less than a job's files may take");
	language->compiler = (struct compiler){given->command, limits};
	return 0;
}

static int resolve(struct arena *arena, const struct service_config *config,
		   const struct entry *entry, struct language *language, struct error *err)
{
	if (policy_load(arena, entry->policy ?: config->policy ?: JOB_DEFAULT_POLICY,
			&language->policy, err) < 0)
		return -1;
	language->file = entry->file;
	language->command = entry->command;
	language->limits = job_default_limits(&language->policy);
	job_limits_replace(&language->limits, &entry->limits);

	/* Python holds back what it prints to a pipe, and a job that is killed would lose it. */
	strings_add(arena, &language->env, "PYTHONUNBUFFERED=1");
	FOR_EACH(assignment, &entry->env)
		strings_add(arena, &language->env, *assignment);
	FOR_EACH(bind, &entry->binds)
		if (add_bind(arena, *bind, &language->binds, err) < 0)
			return fail_context(err, "binds[%td]", bind - entry->binds.items);
	job_binds_sort(&language->binds);
	if (entry->compiler && set_compiler(entry->compiler, language, err) < 0)
		return -1;
	return find_root(arena, config, entry, language, err);
}

/* A program that the language needs and its jobs cannot run, or NULL. */
static const char *find_missing(const struct language *language, const char *needs)
{
	const struct job_description job = language_describe(language);
	const struct strings *compiler = &language->compiler.command;

	if (needs)
		return job_can_run(&job, needs) ? NULL : needs;
	if (compiler->count && !job_can_run(&job, compiler->items[0]))
		return compiler->items[0];
	return job_can_run(&job, job.args.items[0]) ? NULL : job.args.items[0];
}

static int add(struct arena *arena, const struct service_config *config,
	       const struct named_entry *named, struct languages *languages, struct error *err)
{
	const struct entry *entry = &named->entry;
	struct language language = {.name = named->name};
	const char *missing;

	if (!order_label_is_valid(named->name))
		return fail(err, "a name is " ORDER_LABEL_RULE);
	if (!job_name_is_valid(entry->file))
		return fail(err, "file: expected a name below " JOB_WORK_DIRECTORY);
	if (!entry->command.count)
		return fail(err, "command: it is empty");
	if (resolve(arena, config, entry, &language, err) < 0)
		return -1;
	missing = find_missing(&language, entry->needs);
	if (!missing) {
		*list_add(arena, languages) = language;
		return 0;
	}
	log_warning("language %s is left out: jobs cannot run %s, since it is not installed %s%s",
		    named->name, missing, language.rootfs ? "in " : "",
		    language.image ? entry->image ?: config->image
				   : language.rootfs
					     ?: "below /usr, which is all that they see of the "
						"host's programs unless \"binds\" shows more");
	if (language.image)
		image_close(language.image);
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

void languages_release_images(const struct languages *languages)
{
	FOR_EACH(language, languages)
		if (language->image)
			image_close(language->image);
}

struct job_description language_describe(const struct language *language)
{
	return (struct job_description){
		.policy = &language->policy,
		.limits = language->limits,
		.rootfs = language->rootfs,
		.image = language->image,
		.args = language->command,
		.env = language->env,
		.workdir = JOB_WORK_DIRECTORY,
		.binds = language->binds,
	};
}

const struct language *languages_find(const struct languages *languages, const char *name)
{
	FOR_EACH(language, languages)
		if (text_equal(language->name, name))
			return language;
	return NULL;
}
