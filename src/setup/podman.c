/* Podman merges the tables of its drop-in files, but a later array replaces an earlier one. */
#include "setup/setup.h"

#define SYSTEM_CONFIG "/etc/containers/containers.conf"
#define VENDOR_CONFIG "/usr/share/containers/containers.conf"
#define DROP_IN "50-redoubt.conf"

/*
 * Only runtimes on this list get a log file. Any other's warnings land in the container's output,
 * and its errors reach the user as raw log lines.
 */
#define JSON_LIST "engine.runtime_supports_json"
#define DEFAULT_JSON_LIST "crun runc kata runsc youki krun ocijail"

static const char *write_lines(struct engine_setup *setup, const struct strings *others)
{
	struct text out = {.arena = setup->arena};
	struct strings names = {0};

	FOR_EACH(name, others)
		if (!pairs_get(&setup->runtimes, *name))
			strings_add(setup->arena, &names, *name);
	FOR_EACH(runtime, &setup->runtimes)
		strings_add(setup->arena, &names, runtime->key);
	text_printf(&out, "[engine]\nruntime_supports_json = %s\n\n[engine.runtimes]\n",
		    toml_array(setup->arena, &names));
	FOR_EACH(runtime, &setup->runtimes)
		text_printf(&out, "%s = [%s]\n", toml_key(setup->arena, runtime->key),
			    toml_quote(setup->arena, runtime->value));
	return text_string(&out);
}

static int add_files(struct engine_setup *setup, const char *config, struct strings *files,
		     struct error *err)
{
	strings_add(setup->arena, files, config);
	return config_glob(setup->arena, setup->root,
			   arena_printf(setup->arena, "%s.d/*.conf", config), files, err);
}

static void merge_list(struct arena *arena, const struct toml *document, struct strings *list)
{
	const struct toml_entry *entry = toml_find(document, JSON_LIST);

	if (!entry)
		return;
	if (!text_equal(toml_text(document, JSON_LIST ".append"), "true"))
		*list = (struct strings){0};
	FOR_EACH(name, &entry->strings)
		strings_add(arena, list, *name);
}

static int plan(struct engine_setup *setup, struct error *err)
{
	struct arena *arena = setup->arena;
	const char *drop_in = arena_printf(arena, "%s.d/" DROP_IN, setup->config);
	struct strings json_list = text_split(arena, DEFAULT_JSON_LIST, " ");
	struct strings files = {0};
	const char *chosen = NULL;

	setup->by_hand = write_lines(setup, &json_list);
	strings_add(arena, &files, VENDOR_CONFIG);
	if (add_files(setup, SYSTEM_CONFIG, &files, err) < 0 ||
	    (!text_equal(setup->config, SYSTEM_CONFIG) &&
	     add_files(setup, setup->config, &files, err) < 0))
		return -1;
	FOR_EACH(file, &files) {
		struct toml document;

		if (text_equal(*file, drop_in))
			continue;
		if (setup_read_toml(setup, *file, &document, err) < 0)
			return -1;
		merge_list(arena, &document, &json_list);
		chosen = toml_text(&document, "engine.runtime") ?: chosen;
	}
	if (setup_check_default(setup, "engine.runtime", chosen, err) < 0)
		return -1;
	return setup_plan_drop_in(setup, drop_in, write_lines(setup, &json_list), err);
}

const struct engine podman_engine = {
	.name = "podman",
	.config = SYSTEM_CONFIG,
	.user_config = "containers/containers.conf",
	.usage = "podman --runtime",
	.plan = plan,
};
