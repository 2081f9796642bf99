#include "base/path.h"

#include "base/text.h"

static void add_components(struct text *out, const char *path)
{
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");

		if (length == 2 && path[0] == '.' && path[1] == '.') {
			while (out->length && out->data[--out->length] != '/')
				continue;
		} else if (length != 1 || path[0] != '.') {
			text_add(out, "/");
			text_add_bytes(out, path, length);
		}
		path += length;
	}
}

const char *path_absolute(struct arena *arena, const char *base, const char *path)
{
	struct text out = {.arena = arena};

	if (path[0] != '/')
		add_components(&out, base);
	add_components(&out, path);
	text_add(&out, out.length ? "" : "/");
	return text_string(&out);
}

const char *path_below(const char *path, const char *top)
{
	const char *rest = text_after(path, top);

	if (!rest || !*rest || strcmp(top, "/") == 0)
		return rest;
	return *rest == '/' ? rest + 1 : NULL;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_parent(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}
