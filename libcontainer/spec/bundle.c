/* Reading a bundle's config. */
#include "base/file.h"
#include "spec/spec.h"

int spec_load(struct arena *arena, const char *bundle, struct spec *spec, struct error *err)
{
	const char *path = arena_printf(arena, "%s/config.json", bundle);
	struct spec loaded = {.source.arena = arena};
	struct text *source = &loaded.source;

	if (file_read(AT_FDCWD, path, JSON_MAX_BYTES, source, err) < 0) {
		if (err->code == ENOENT)
			error_set(err, ENOENT, "JSON specification file %s not found", path);
		return -1;
	}
	if (json_decode_text(arena, source->data, source->length, &spec_type, &loaded, err) < 0 ||
	    spec_settle(arena, bundle, &loaded, err) < 0)
		return fail_context(err, "%s", path);
	*spec = loaded;
	return 0;
}
