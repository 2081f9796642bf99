#include "layer/overlay_parts.h"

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

static bool decides_format(const char *option)
{
	static const char *const prefixes[] = {
		"redirect_dir=", "metacopy=", "xino=", "uuid=", "userxattr", "volatile", "fsync="};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_after(option, prefixes[i]))
			return true;
	return false;
}

int overlay_parts_parse(struct arena *arena, const char *super_options, struct overlay_parts *parts,
			struct error *err)
{
	struct strings options = text_split(arena, super_options, ",");
	struct text format = {.arena = arena};
	struct strings upper = {0};
	struct strings work = {0};
	struct strings lower = {0};

	FOR_EACH(escaped, &options) {
		const char *option = mount_table_unescape(arena_strdup(arena, *escaped));
		const char *upper_path = text_after(option, "upperdir=");
		const char *work_path = text_after(option, "workdir=");
		const char *lower_paths = text_after(option, "lowerdir=");

		if (text_after(option, "datadir+="))
			return fail(err, "the overlay has data-only layers");
		if (text_after(option, "lowerdir+="))
			strings_add(arena, &lower, text_after(option, "lowerdir+="));
		if (decides_format(option))
			text_printf(&format, ",%s", option);
		if ((upper_path && add_paths(arena, upper_path, false, &upper, err) < 0) ||
		    (work_path && add_paths(arena, work_path, false, &work, err) < 0) ||
		    (lower_paths && add_paths(arena, lower_paths, true, &lower, err) < 0))
			return -1;
	}
	if (!lower.count)
		return fail(err, "the mount table names no layer of the overlay");
	*parts = (struct overlay_parts){upper.count ? upper.items[0] : NULL,
					work.count ? work.items[0] : NULL, lower,
					text_string(&format)};
	return 0;
}

static bool resolve_against(struct arena *arena, const char *base, struct overlay_parts *parts)
{
	const char *upper = parts->upper ? path_absolute(arena, base, parts->upper) : NULL;
	struct strings lower = {0};

	if (upper && access(upper, F_OK) < 0)
		return false;
	FOR_EACH(layer, &parts->lower) {
		const char *path = path_absolute(arena, base, *layer);

		if (access(path, F_OK) < 0)
			return false;
		strings_add(arena, &lower, path);
	}
	parts->upper = upper;
	parts->work = parts->work ? path_absolute(arena, base, parts->work) : NULL;
	parts->lower = lower;
	return true;
}

/*
 * To fit many layers into one page, engines mount from their storage directory with relative
 * paths. That directory lies above the upper layer or the mount point.
 */
int overlay_parts_find(struct arena *arena, const struct mount_entry *overlay,
		       struct overlay_parts *parts, struct error *err)
{
	struct overlay_parts found;
	const char *base;

	if (overlay_parts_parse(arena, overlay->super_options, &found, err) < 0)
		return -1;
	base = found.upper && found.upper[0] == '/' ? found.upper : overlay->point;
	do {
		base = path_parent(arena, base);
		if (resolve_against(arena, base, &found)) {
			*parts = found;
			return 0;
		}
	} while (!text_equal(base, "/"));
	return fail_code(err, ENOENT, "the layers of the overlay on %s cannot be found",
			 overlay->point);
}
