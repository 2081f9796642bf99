/*
 * Handlers for containerd's CRI plug-in, each the stock shim with our program as BinaryName.
 *
 * containerd 2 merges what its configuration imports, key by key. containerd 1 does not: the last
 * file that mentions a plug-in replaces all of that plug-in's settings. So a drop-in is safe only
 * from version 3 of the format on, which containerd 1 cannot read. Before that, the handlers go
 * into that last file.
 *
 * Version 1, which is also that of a file without "version", means two things: containerd 2.0 to
 * 2.2 ignore its table for the CRI, and read that of version 3 instead. So it gets both.
 */
#include <fnmatch.h>

#include "base/number.h"
#include "base/path.h"
#include "setup/block.h"
#include "setup/setup.h"

#define SHIM "runtime_type = \"io.containerd.runc.v2\"\n"
#define NEW_FILE "# Made by \"redoubt setup\".\nversion = 2\n"
#define DROP_IN "50-redoubt"
#define FIRST_MERGING_VERSION 3
#define MAX_FILES 256

/* The table of the CRI's runtime settings in each version of the format. */
static const char *const cri_tables[] = {
	[1] = "plugins.cri",
	[2] = "plugins.\"io.containerd.grpc.v1.cri\"",
	[3] = "plugins.\"io.containerd.cri.v1.runtime\"",
	[4] = "plugins.\"io.containerd.cri.v1.runtime\"",
};

struct config {
	LIST_OF(struct marked_file); /* in the order that containerd reads them */
	struct arena *arena;
	uint32_t version;
	const char *drop_in; /* where ours is or would be imported from; or NULL */
};

static const char *cri_key(const struct config *config, uint32_t version, const char *rest)
{
	return arena_printf(config->arena, "%s.containerd.%s", cri_tables[version], rest);
}

static const char *runtime_table(const struct config *config, uint32_t version, const char *name)
{
	return cri_key(config, version,
		       arena_printf(config->arena, "runtimes.%s", toml_key(config->arena, name)));
}

/* The last value that the files from `first` on give a key. containerd 2 migrates older imports. */
static const char *look_up(const struct config *config, const struct marked_file *first,
			   const char *rest)
{
	uint32_t oldest = config->version < FIRST_MERGING_VERSION ? config->version : 1;
	const char *value = NULL;

	for (; first < config->items + config->count; first++)
		for (uint32_t version = oldest; version <= config->version; version++)
			value = toml_text(&first->document, cri_key(config, version, rest))
					?: value;
	return value;
}

static const char *default_runtime(const struct config *config, const struct marked_file *first)
{
	return look_up(config, first, "default_runtime_name") ?: "runc";
}

static bool uses_systemd(const struct config *config, const struct marked_file *first)
{
	/* containerd takes each of these. */
	static const char *const spellings[] = {"SystemdCgroup", "systemdCgroup", "systemdcgroup",
						"SYSTEMDCGROUP"};
	const char *runtime = toml_key(config->arena, default_runtime(config, first));
	const char *value = NULL;

	for (size_t i = 0; !value && i < ARRAY_SIZE(spellings); i++)
		value = look_up(config, first,
				arena_printf(config->arena, "runtimes.%s.options.%s", runtime,
					     spellings[i]));
	return text_equal(value, "true");
}

static int read_version(struct config *config, const struct toml *document, struct error *err)
{
	const char *text = toml_text(document, "version") ?: document->count ? "1" : "2";
	uint32_t version;

	if (!parse_u32(text, &version) || version == 0 || version >= ARRAY_SIZE(cri_tables))
		return fail(err, "the format's version is not one from 1 to %zu",
			    ARRAY_SIZE(cri_tables) - 1);
	config->version = version;
	return 0;
}

static int add_imports(struct engine_setup *setup, struct config *config,
		       const struct marked_file *file, struct strings *paths, struct error *err)
{
	static const char *const names[] = {DROP_IN ".toml", DROP_IN ".conf"};
	const struct toml_entry *imports = toml_find(&file->document, "imports");
	struct arena *arena = setup->arena;

	for (size_t i = 0; imports && i < imports->strings.count; i++) {
		const char *pattern = path_absolute(arena, path_parent(arena, file->path),
						    imports->strings.items[i]);

		if (!strchr(pattern, '*')) {
			strings_add(arena, paths, pattern);
			continue;
		}
		if (config_glob(arena, setup->root, pattern, paths, err) < 0)
			return -1;
		for (size_t n = 0; n < ARRAY_SIZE(names); n++)
			if (config->version >= FIRST_MERGING_VERSION && !config->drop_in &&
			    fnmatch(path_name(pattern), names[n], 0) == 0)
				config->drop_in =
					path_absolute(arena, path_parent(arena, pattern), names[n]);
	}
	return 0;
}

static int read_config(struct engine_setup *setup, struct config *config, struct error *err)
{
	struct strings paths = {0}, seen = {0};

	strings_add(setup->arena, &paths, setup->config);
	for (size_t i = 0; i < paths.count; i++) {
		struct marked_file file = {.path = paths.items[i]};

		if (strings_contain(&seen, file.path) || text_equal(file.path, config->drop_in))
			continue;
		if (seen.count == MAX_FILES)
			return fail(err, "%s imports over %d files", setup->config, MAX_FILES);
		strings_add(setup->arena, &seen, file.path);
		if (config_read(setup->arena, setup->root, file.path, &file.text, err) < 0)
			return -1;
		if (block_find(setup->arena, &file, err) < 0 ||
		    (i == 0 && read_version(config, &file.document, err) < 0) ||
		    add_imports(setup, config, &file, &paths, err) < 0)
			return fail_context(err, "%s", file.path);
		*list_add(setup->arena, config) = file;
	}
	return 0;
}

static bool is_defined(const struct config *config, const struct marked_file *first,
		       const char *table)
{
	for (; first && first < config->items + config->count; first++)
		if (toml_mentions(&first->document, table))
			return true;
	return false;
}

/* `first` is the first file whose settings count, or NULL where none could be read. */
static void write_handlers(struct engine_setup *setup, const struct config *config,
			   const struct marked_file *first, uint32_t version, struct text *out)
{
	const char *systemd = "true # or false: as for runc";

	if (first)
		systemd = uses_systemd(config, first) ? "true" : "false";
	FOR_EACH(runtime, &setup->runtimes) {
		const char *table = runtime_table(config, version, runtime->key);

		if (is_defined(config, first, table))
			continue;
		text_printf(out, "[%s]\n" SHIM "pod_annotations = [\"redoubt.*\"]\n", table);
		text_printf(out, "[%s.options]\nBinaryName = %s\nSystemdCgroup = %s\n", table,
			    toml_quote(setup->arena, runtime->value), systemd);
	}
}

static const char *write_lines(struct engine_setup *setup, const struct config *config,
			       const struct marked_file *first)
{
	const char *runc = runtime_table(config, config->version, "runc");
	struct text out = {.arena = setup->arena};

	/* containerd 1 forgets its built-in runc as soon as the file defines any runtime. */
	if (first && config->version < FIRST_MERGING_VERSION &&
	    text_equal(default_runtime(config, first), "runc") &&
	    !toml_find(&first->document, runc) &&
	    !look_up(config, first, "runtimes.runc.runtime_type"))
		text_printf(&out, "[%s]\n" SHIM, runc);
	write_handlers(setup, config, first, config->version, &out);
	if (config->version == 1)
		write_handlers(setup, config, first, FIRST_MERGING_VERSION, &out);
	return text_string(&out);
}

static void add_notes(struct engine_setup *setup, const struct config *config,
		      const struct marked_file *first)
{
	const struct toml_entry *off = toml_find(&config->items->document, "disabled_plugins");

	FOR_EACH(runtime, &setup->runtimes)
		if (is_defined(config, first, runtime_table(config, config->version, runtime->key)))
			setup_note(setup, "Kept your own definition of %s.", runtime->key);
	if (!setup->remove && off &&
	    (strings_contain(&off->strings, "cri") ||
	     strings_contain(&off->strings, "io.containerd.grpc.v1.cri")))
		setup_note(setup, "disabled_plugins turns the CRI off, which Kubernetes needs.");
}

/* Puts `lines` into `target`, which may be NULL, and takes our block out of every other file. */
static void plan_blocks(struct engine_setup *setup, const struct config *config,
			const struct marked_file *target, const char *lines)
{
	FOR_EACH(file, config) {
		const char *after;

		if (file == target && *lines) {
			after = block_replace(setup->arena, file, lines);
			if (file == config->items && file->document.count == 0)
				after = arena_printf(setup->arena, NEW_FILE "%s",
						     after + utf8_bom_length(after, strlen(after)));
		} else if (file->has_block) {
			after = block_replace(setup->arena, file, NULL);
			if (text_equal(after, NEW_FILE))
				after = NULL;
		} else {
			continue;
		}
		setup_change(setup, file->path, file->text, after);
	}
}

/* Refuses a file beside which some release of containerd would not see the handlers. */
static int check_format(const struct config *config, const struct toml *document, struct error *err)
{
	const char *stated = toml_text(document, "version");
	uint32_t version;

	if (config->version >= FIRST_MERGING_VERSION)
		return 0;
	if (stated && (!parse_u32(stated, &version) || version != config->version))
		return fail(
			err,
			"its version is not %u, as the main file's is, and containerd reads all "
			"files by the last; give them one version",
			config->version);
	for (uint32_t later = config->version + 1; later <= FIRST_MERGING_VERSION; later++)
		if (toml_mentions(document, cri_tables[later]))
			return fail(err, "[%s] needs \"version = %u\"", cri_tables[later], later);
	if (config->version == 1 && toml_mentions(document, cri_key(config, 1, "runtimes")))
		return fail(
			err,
			"containerd 2.0 to 2.2 ignore the runtimes of a file in version 1 of the "
			"format; set \"version = 2\", and give each plug-in its full name, as in "
			"[%s]",
			cri_tables[2]);
	return 0;
}

static int check_target(const struct config *config, const struct marked_file *target,
			struct error *err)
{
	const struct toml_entry *obstacle =
		toml_obstacle(&target->document, cri_key(config, config->version, "runtimes"));

	FOR_EACH(file, config)
		if (check_format(config, &file->document, err) < 0)
			return fail_context(err, "%s", file->path);
	if (obstacle && !config->drop_in)
		return fail(err, "%s: %s is written inline, so no table can be added to it",
			    target->path, obstacle->key);
	if (uses_systemd(config, target) != uses_systemd(config, config->items))
		return fail(
			err,
			"%s hides the default runtime's SystemdCgroup from containerd 1, but not "
			"from containerd 2; repeat it there",
			target->path);
	return 0;
}

static int plan(struct engine_setup *setup, struct error *err)
{
	struct config config = {.arena = setup->arena, .version = 2};
	const struct marked_file *target;
	const char *lines;

	if (read_config(setup, &config, err) < 0 || !config.items) {
		setup->by_hand = write_lines(setup, &config, NULL);
		return -1;
	}
	target = config.items;
	FOR_EACH(file, &config)
		if (config.version < FIRST_MERGING_VERSION &&
		    toml_mentions(&file->document, cri_tables[config.version]))
			target = file;
	lines = setup->by_hand = write_lines(setup, &config, target);
	if (setup_check_default(setup, "default_runtime_name", default_runtime(&config, target),
				err) < 0 ||
	    (!setup->remove && check_target(&config, target, err) < 0))
		return -1;
	add_notes(setup, &config, target);
	plan_blocks(setup, &config, setup->remove || config.drop_in ? NULL : target, lines);
	if (!config.drop_in)
		return 0;
	return setup_plan_drop_in(
		setup, config.drop_in,
		arena_printf(setup->arena, "version = %u\n%s", config.version, lines), err);
}

const struct engine containerd_engine = {
	.name = "containerd",
	.config = "/etc/containerd/config.toml",
	.service = "containerd",
	.reload = "restart",
	.usage = "a RuntimeClass with the handler",
	.plan = plan,
};
