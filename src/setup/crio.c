/*
 * CRI-O has one cgroup driver for all runtimes, but each names its own conmon, and the packages
 * keep that off the PATH. So ours take the monitor's settings from the default runtime.
 */
#include "setup/setup.h"

#define DROP_IN "50-redoubt.conf"
#define DEFAULT_KEY "crio.runtime.default_runtime"
#define RUNTIMES "crio.runtime.runtimes"

static const char *const monitor_keys[] = {"monitor_path", "monitor_cgroup", "monitor_exec_cgroup",
					   "monitor_env"};

struct documents {
	LIST_OF(struct toml);
};

/* The last file that has a runtime's table defines all of it. */
static const struct toml *find_definition(const struct documents *documents, const char *table)
{
	const struct toml *found = NULL;

	FOR_EACH(document, documents)
		if (toml_mentions(document, table))
			found = document;
	return found;
}

static const char *copy_monitor(struct arena *arena, const struct documents *documents,
				const char *chosen)
{
	const char *const models[] = {chosen ?: "crun", "crun", "runc"};
	const struct toml *document = NULL;
	struct text out = {.arena = arena};
	const char *table = NULL;

	for (size_t i = 0; !document && i < ARRAY_SIZE(models); i++) {
		table = arena_printf(arena, RUNTIMES ".%s", toml_key(arena, models[i]));
		document = find_definition(documents, table);
	}
	for (size_t i = 0; document && i < ARRAY_SIZE(monitor_keys); i++) {
		const struct toml_entry *entry =
			toml_find(document, arena_printf(arena, "%s.%s", table, monitor_keys[i]));

		if (entry && entry->kind == TOML_STRING)
			text_printf(&out, "%s = %s\n", monitor_keys[i],
				    toml_quote(arena, entry->text));
		else if (entry && entry->kind == TOML_ARRAY)
			text_printf(&out, "%s = %s\n", monitor_keys[i],
				    toml_array(arena, &entry->strings));
	}
	return text_string(&out);
}

static const char *write_lines(struct engine_setup *setup, const char *monitor)
{
	struct text out = {.arena = setup->arena};

	FOR_EACH(runtime, &setup->runtimes)
		text_printf(&out,
			    "\n[" RUNTIMES ".%s]\n"
			    "runtime_type = \"oci\"\n"
			    "runtime_path = %s\n"
			    "runtime_root = \"/run/redoubt\"\n%s",
			    toml_key(setup->arena, runtime->key),
			    toml_quote(setup->arena, runtime->value), monitor);
	return text_string(&out);
}

static int plan(struct engine_setup *setup, struct error *err)
{
	struct arena *arena = setup->arena;
	const char *drop_in = arena_printf(arena, "%s.d/" DROP_IN, setup->config);
	struct documents documents = {0};
	struct strings files = {0};
	const char *chosen = NULL;

	setup->by_hand = write_lines(setup, "");
	strings_add(arena, &files, setup->config);
	if (config_glob(arena, setup->root, arena_printf(arena, "%s.d/[!.]*", setup->config),
			&files, err) < 0)
		return -1;
	FOR_EACH(file, &files) {
		struct toml *document = list_add(arena, &documents);

		if (!text_equal(*file, drop_in) && setup_read_toml(setup, *file, document, err) < 0)
			return -1;
		chosen = toml_text(document, DEFAULT_KEY) ?: chosen;
	}
	if (setup_check_default(setup, DEFAULT_KEY, chosen, err) < 0)
		return -1;
	return setup_plan_drop_in(setup, drop_in,
				  write_lines(setup, copy_monitor(arena, &documents, chosen)), err);
}

const struct engine crio_engine = {
	.name = "crio",
	.config = "/etc/crio/crio.conf",
	.service = "crio",
	.reload = "restart",
	.usage = "a RuntimeClass with the handler",
	.plan = plan,
};
