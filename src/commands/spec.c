/* `spec`: writes a config.json to start from. */
#include <sched.h>

#include "base/embed.h"
#include "base/file.h"
#include "commands/command.h"

EMBED_FILE(example_config, "src/commands/example.json");

struct options {
	const char *bundle;
	bool rootless;
};

static const struct flag flags[] = {
	{"bundle", 'b', FLAG_TEXT, offsetof(struct options, bundle), "DIR",
	 "the bundle (default: the working directory)"},
	{"rootless", 0, FLAG_SWITCH, offsetof(struct options, rootless), NULL,
	 "for a user who is not root"},
	{0},
};

/* Unlike runc's, it keeps the network namespace: a policy refuses the host's. */
static void make_rootless(struct arena *arena, const struct host *host, struct spec *spec)
{
	struct platform *platform = &spec->platform;

	list_add(arena, &platform->namespaces)->type = CLONE_NEWUSER;
	*list_add(arena, &platform->uid_mappings) = (struct id_mapping){0, host->uid, 1};
	*list_add(arena, &platform->gid_mappings) = (struct id_mapping){0, host->gid, 1};
	platform->resources = (struct resources){0};
	FOR_EACH(mount, &spec->mounts) {
		struct strings kept = {0};

		FOR_EACH(option, &mount->options)
			if (!text_after(*option, "gid="))
				strings_add(arena, &kept, *option);
		mount->options = kept;
	}
}

static int run(struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	const char *path = options->bundle && *options->bundle
				   ? arena_printf(call->arena, "%s/config.json", options->bundle)
				   : "config.json";
	struct spec spec = {0};
	struct text text;

	if (json_decode_text(call->arena, example_config, strlen(example_config), &spec_type, &spec,
			     err) < 0)
		return -1;
	if (cgroup_detect_layout() == CGROUP_V2)
		list_add(call->arena, &spec.platform.namespaces)->type = CLONE_NEWCGROUP;
	if (options->rootless)
		make_rootless(call->arena, &call->runtime.host, &spec);
	text = json_encode_text(call->arena, &spec_type, &spec, "\t");
	text_add(&text, "\n");
	if (file_create(AT_FDCWD, path, text.data, text.length, 0666, err) == 0)
		return 0;
	return err->code == EEXIST ? fail(err, "File %s exists. Remove it first", path) : -1;
}

const struct command spec_command = {
	.name = "spec",
	.summary = "write a config.json to start from",
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
