#include "image/manifest.h"

#include "base/number.h"
#include "base/path.h"
#include "base/sha256.h"
#include "image/hostile.h"
#include "image/reference.h"
#include "json/schema.h"

#define MOST_BLOB_BYTES (4 * MIB)

static const struct json_field settings_fields[] = {
	JSON_FIELD(struct image, env, "Env", json_strings),
	JSON_FIELD(struct image, workdir, "WorkingDir", json_string),
	JSON_FIELD(struct image, user, "User", json_string),
	{0},
};
static const struct json_type settings_type = JSON_STRUCT(struct image, settings_fields);

static const char *string_member(const struct json *object, const char *key)
{
	const struct json *member = json_member(object, key);

	return member && member->kind == JSON_STRING ? member->text : "";
}

static int read_blob(struct arena *arena, int layout, const struct json *descriptor,
		     struct json **blob, struct error *err)
{
	const char *digits = text_after(string_member(descriptor, "digest"), DIGEST_PREFIX);
	struct text text = {.arena = arena};

	if (!digits || !digest_has_digits(digits, DIGEST_DIGITS))
		return fail(err, "it is not named by a SHA-256 digest");
	if (hostile_read(layout, arena_printf(arena, "blobs/sha256/%s", digits), MOST_BLOB_BYTES,
			 &text, err) < 0)
		return -1;
	if (!text_equal(sha256_hex(arena, text_string(&text), text.length), digits))
		return fail(err, "it does not match its digest");
	return json_parse(arena, text_string(&text), text.length, blob, err);
}

static int read_settings(struct arena *arena, const struct json *config, struct image *image,
			 struct error *err)
{
	const struct json *settings = json_member(config, "config");
	const char *system = string_member(config, "os");
	struct strings env = {0};

	if (*system && !text_equal(system, "linux"))
		return fail(err, "it is for the system \"%s\", not for Linux", system);
	if (settings && settings->kind != JSON_NULL &&
	    json_decode(arena, settings, &settings_type, image, err) < 0)
		return -1;
	if (image->workdir)
		image->workdir = path_absolute(arena, "/", image->workdir);

	/* For Docker, a name without a value is a variable that is not set. */
	FOR_EACH(variable, &image->env)
		if (*variable && **variable != '=' && strchr(*variable, '='))
			strings_add(arena, &env, *variable);
	image->env = env;
	return 0;
}

static bool has_zstd_layer(const struct json *manifest)
{
	const struct json *layers = json_member(manifest, "layers");

	for (const struct json *layer = layers ? layers->children : NULL; layer;
	     layer = layer->next)
		if (text_ends_with(string_member(layer, "mediaType"), "zstd"))
			return true;
	return false;
}

int manifest_read_image(struct arena *arena, int layout, struct image *image, bool *has_zstd,
			struct error *err)
{
	struct text text = {.arena = arena};
	struct json *index, *manifest, *config;
	const struct json *manifests;

	if (hostile_read(layout, "index.json", MOST_BLOB_BYTES, &text, err) < 0 ||
	    json_parse(arena, text_string(&text), text.length, &index, err) < 0)
		return fail_context(err, "the index");
	manifests = json_member(index, "manifests");
	if (!manifests || manifests->kind != JSON_ARRAY || manifests->length != 1)
		return fail(err, "the index does not list one image");
	if (read_blob(arena, layout, manifests->children, &manifest, err) < 0)
		return fail_context(err, "the manifest");
	if (read_blob(arena, layout, json_member(manifest, "config"), &config, err) < 0 ||
	    read_settings(arena, config, image, err) < 0)
		return fail_context(err, "the config");
	*has_zstd = has_zstd_layer(manifest);
	image->digest = string_member(manifests->children, "digest");
	return 0;
}
