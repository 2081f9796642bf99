/* Docker has no drop-in files, so the runtimes go into daemon.json itself. */
#include "base/path.h"
#include "setup/json_edit.h"
#include "setup/setup.h"
#include "json/writer.h"

static const char *const in_root[] = {NULL};
static const char *const in_runtimes[] = {"runtimes", NULL};

static const char *quote(struct arena *arena, const char *text)
{
	struct json_writer out = {.text.arena = arena};

	json_put_string(&out, NULL, text);
	return text_string(&out.text);
}

/* The program of an entry such as we write, whatever directory it is in; else NULL. */
static const char *registered_program(const struct json *entry)
{
	const struct json *path = json_member(entry, "path");

	if (!path || path->kind != JSON_STRING || !is_runtime_name(entry->key))
		return NULL;
	return text_equal(path_name(path->text), entry->key) ? path->text : NULL;
}

static const char *add_runtimes(struct engine_setup *setup, const char *text,
				const struct json *runtimes)
{
	struct arena *arena = setup->arena;

	if (!runtimes || runtimes->kind == JSON_NULL)
		text = json_edit_set(arena, text, in_root, "runtimes", "{}");
	FOR_EACH(runtime, &setup->runtimes) {
		const struct json *entry = json_member(runtimes, runtime->key);
		const char *const in_entry[] = {"runtimes", runtime->key, NULL};
		const char *program = quote(arena, runtime->value);

		if (!entry)
			text = json_edit_set(arena, text, in_runtimes, runtime->key,
					     arena_printf(arena, "{\"path\": %s}", program));
		else if (!registered_program(entry))
			setup_note(setup, "Kept your own definition of %s.", runtime->key);
		else if (!text_equal(registered_program(entry), runtime->value))
			text = json_edit_set(arena, text, in_entry, "path", program);
	}
	if (setup->drops_named && registered_program(json_member(runtimes, setup->named)))
		text = json_edit_remove(arena, text, in_runtimes, setup->named);
	return text;
}

static const char *remove_runtimes(struct engine_setup *setup, const char *text,
				   const struct json *runtimes)
{
	size_t removed = 0;

	for (const struct json *entry = runtimes->children; entry; entry = entry->next) {
		if (registered_program(entry)) {
			text = json_edit_remove(setup->arena, text, in_runtimes, entry->key);
			removed++;
		} else if (is_runtime_name(entry->key)) {
			setup_note(setup, "Kept your own definition of %s.", entry->key);
		}
	}
	if (removed > 0 && removed == runtimes->length)
		text = json_edit_remove(setup->arena, text, in_root, "runtimes");
	return text;
}

static int plan(struct engine_setup *setup, struct error *err)
{
	const struct json *runtimes, *chosen;
	const char *before, *text;
	struct json *root;

	if (!setup->remove)
		setup->by_hand = add_runtimes(setup, "{}\n", NULL);
	if (config_read(setup->arena, setup->root, setup->config, &before, err) < 0)
		return -1;
	/* Docker takes an empty file for an empty object. */
	text = before && before[strspn(before, " \t\r\n")] ? before : "{}\n";
	if (json_parse(setup->arena, text, strlen(text), &root, err) < 0)
		return fail_context(err, "%s", setup->config);
	if (root->kind != JSON_OBJECT)
		return fail(err, "%s: not a JSON object", setup->config);
	runtimes = json_member(root, "runtimes");
	if (runtimes && runtimes->kind != JSON_OBJECT && runtimes->kind != JSON_NULL)
		return fail(err, "%s: runtimes: not a JSON object", setup->config);
	chosen = json_member(root, "default-runtime");
	if (chosen && setup_check_default(setup, chosen->key, chosen->text, err) < 0)
		return fail_context(err, "%s", setup->config);

	if (!setup->remove)
		setup_change(setup, setup->config, before, add_runtimes(setup, text, runtimes));
	else if (runtimes)
		setup_change(setup, setup->config, before, remove_runtimes(setup, text, runtimes));
	return 0;
}

const struct engine docker_engine = {
	.name = "docker",
	.config = "/etc/docker/daemon.json",
	.user_config = "docker/daemon.json",
	.service = "docker",
	.reload = "reload",
	.usage = "docker run --runtime",
	.plan = plan,
};
