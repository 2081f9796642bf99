#include "rootfs/layers.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

/* Colons part the paths of `list`, and a backslash takes the next character as it is. */
static int add_paths(struct arena *arena, const char *list, bool several, struct strings *layers,
		     struct error *err)
{
	while (*list) {
		struct text path = {.arena = arena};

		for (; *list && (!several || *list != ':'); list++) {
			list += *list == '\\' && list[1];
			text_add_bytes(&path, list, 1);
		}
		if (!path.length)
			return fail(err, "the overlay has data-only layers");
		strings_add(arena, layers, path.data);
		list += *list == ':';
	}
	return 0;
}

int layers_parse(struct arena *arena, const char *super_options, struct strings *layers,
		 struct error *err)
{
	struct strings options = text_split(arena, super_options, ",");
	struct strings found = {0};
	struct strings lower = {0};

	FOR_EACH(escaped, &options) {
		const char *option = mount_table_unescape(arena_strdup(arena, *escaped));
		const char *upper_path = text_after(option, "upperdir=");
		const char *lower_paths = text_after(option, "lowerdir=");

		if (text_after(option, "datadir+="))
			return fail(err, "the overlay has data-only layers");
		if (text_after(option, "lowerdir+="))
			strings_add(arena, &lower, text_after(option, "lowerdir+="));
		if ((upper_path && add_paths(arena, upper_path, false, &found, err) < 0) ||
		    (lower_paths && add_paths(arena, lower_paths, true, &lower, err) < 0))
			return -1;
	}
	if (!lower.count)
		return fail(err, "the mount table names no layer of the overlay");
	FOR_EACH(layer, &lower)
		strings_add(arena, &found, *layer);
	*layers = found;
	return 0;
}

static bool resolve_against(struct arena *arena, const char *base, struct strings *layers)
{
	struct strings resolved = {0};

	FOR_EACH(layer, layers) {
		const char *path = path_absolute(arena, base, *layer);

		if (access(path, F_OK) < 0)
			return false;
		strings_add(arena, &resolved, path);
	}
	*layers = resolved;
	return true;
}

/*
 * To fit many layers into one page, engines mount from their storage directory with relative
 * paths. That directory lies above the upper layer or the mount point.
 */
int layers_find(struct arena *arena, const struct mount_entry *overlay, struct strings *layers,
		struct error *err)
{
	struct strings found;
	const char *base;

	if (layers_parse(arena, overlay->super_options, &found, err) < 0)
		return -1;
	base = found.count && found.items[0][0] == '/' ? found.items[0] : overlay->point;
	do {
		base = path_parent(arena, base);
		if (resolve_against(arena, base, &found)) {
			*layers = found;
			return 0;
		}
	} while (!text_equal(base, "/"));
	return fail(err, "the layers of the overlay on %s cannot be found", overlay->point);
}
