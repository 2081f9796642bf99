/* `image pull`, `image list` and `image remove`. */
#include "image/image.h"

#include "base/log.h"
#include "base/number.h"
#include "cli/table.h"
#include "commands/command.h"
#include "image/reference.h"

struct image_options {
	const char *format;
	bool quiet;
};

#define AT(member) offsetof(struct image_options, member)

static const struct flag pull_flags[] = {
	{"quiet", 'q', FLAG_SWITCH, AT(quiet), NULL, "show no progress"},
	{0},
};

static const struct flag list_flags[] = {
	{"format", 'f', FLAG_TEXT, AT(format), "table|json", "the output's format"},
	{"quiet", 'q', FLAG_SWITCH, AT(quiet), NULL, "print only the digests"},
	{0},
};

static int pull_one(struct invocation *call, const char *reference, struct error *err)
{
	const struct image_options *options = call->options;
	const struct image_request request = {reference, IMAGE_FETCH_NEWER, !options->quiet};
	AUTO_IMAGE struct image image = IMAGE_NONE;

	if (image_open(&call->runtime.host, &request, &image, err) < 0)
		return -1;
	puts(image.digest);
	return 0;
}

static int remove_one(struct invocation *call, const char *reference, struct error *err)
{
	return image_remove(&call->runtime.host, reference, err);
}

/* Goes on after a failure, as rm does. */
static int for_each_reference(struct invocation *call,
			      int (*act)(struct invocation *, const char *, struct error *),
			      struct error *err)
{
	struct error failure;
	int result = 0;

	FOR_EACH(reference, &call->args) {
		if (act(call, *reference, &failure) == 0)
			continue;
		if (result < 0)
			log_message(LOG_LEVEL_ERROR, "%s", err->text);
		*err = failure;
		result = -1;
	}
	return result;
}

static const char *format_time(struct arena *arena, time_t moment)
{
	char text[32] = "";
	struct tm parts;

	if (gmtime_r(&moment, &parts))
		strftime(text, sizeof(text), "%FT%TZ", &parts);
	return arena_strdup(arena, text);
}

static void print_as_json(struct arena *arena, const struct image_summaries *images)
{
	struct json_writer out = {.text.arena = arena};

	json_open_array(&out, NULL);
	FOR_EACH(image, images) {
		json_open_object(&out, NULL);
		json_put_string(&out, "digest", image->digest);
		json_encode(&out, "references", &json_strings, &image->references);
		json_put_u64(&out, "bytes", image->bytes);
		json_put_string(&out, "last_used", format_time(arena, image->last_used));
		json_put_bool(&out, "in_use", image->is_held || image->holders.count);
		json_encode(&out, "kept_by", &json_strings, &image->holders);
		json_close_object(&out);
	}
	json_close_array(&out);
	print_json(&out);
}

static void print_as_table(struct arena *arena, const struct image_summaries *images)
{
	const size_t shown = strlen(DIGEST_PREFIX) + DIGEST_LEAST_DIGITS;
	struct table table = table_begin(arena, "DIGEST,SIZE,LAST USED,IN USE,REFERENCES");

	FOR_EACH(image, images)
		table_add(
			&table, arena_printf(arena, "%.*s", (int)shown, image->digest),
			arena_printf(arena, "%ju MiB", (uintmax_t)((image->bytes + MIB - 1) / MIB)),
			format_time(arena, image->last_used),
			image->is_held || image->holders.count ? "yes" : "no",
			image->references.count ? text_join(arena, &image->references, " ") : "-",
			NULL);
	table_print(&table, stdout);
}

static int list(struct invocation *call, struct error *err)
{
	const struct image_options *options = call->options;
	int json = format_is_json(options->format, "table", err);
	struct image_summaries images;

	if (json < 0 || image_list(&call->runtime.host, &images, err) < 0)
		return -1;
	if (options->quiet) {
		FOR_EACH(image, &images)
			puts(image->digest);
	} else {
		(json ? print_as_json : print_as_table)(call->arena, &images);
	}
	return 0;
}

static int pull_each(struct invocation *call, struct error *err)
{
	return for_each_reference(call, pull_one, err);
}

static int remove_each(struct invocation *call, struct error *err)
{
	return for_each_reference(call, remove_one, err);
}

static const struct command pull_verb = {
	.name = "pull",
	.arguments = "IMAGE...",
	.summary = "store images, or follow their tags, and print their digests",
	.flags = pull_flags,
	.options_size = sizeof(struct image_options),
	.least_args = 1,
	.most_args = ANY_NUMBER,
	.run = pull_each,
};

static const struct command list_verb = {
	.name = "list",
	.summary = "list the stored images",
	.flags = list_flags,
	.options_size = sizeof(struct image_options),
	.run = list,
};

static const struct command remove_verb = {
	.name = "remove",
	.arguments = "IMAGE...",
	.summary = "remove images that nothing uses",
	.least_args = 1,
	.most_args = ANY_NUMBER,
	.run = remove_each,
};

const struct command image_command = {
	.name = "image",
	.arguments = "COMMAND",
	.summary = "fetch, list and remove the images of sandboxes and workspaces",
	.verbs = (const struct command *const[]){&pull_verb, &list_verb, &remove_verb, NULL},
};
