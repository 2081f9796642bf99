#include "copy/placing.h"

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"

bool entry_is_directory(int dir, const char *name)
{
	struct stat status;

	return fstatat(dir, name, &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

int copy_to_place(struct copy *copy, int source, const char *source_name,
		  const struct placing *place, struct error *err)
{
	AUTO_CLOSE int inside = -1;

	if (!entry_is_directory(place->dir, place->name)) {
		if (place->is_directory && !entry_is_directory(source, ""))
			return fail_code(
				err, ENOTDIR,
				"%s/ is not a directory; name the file in full, as in %s/%s",
				place->name, place->name, source_name);
		return copy_as(copy, source, place->dir, place->name, err);
	}

	/* The caller has named this directory, so it may be a mount. */
	inside = open_resolving(place->dir, place->name, O_PATH | O_DIRECTORY, 0,
				RESOLVE_NO_SYMLINKS);
	if (inside < 0)
		return fail_errno(err, "open %s", place->name);
	return copy_as(copy, source, inside, source_name ?: ".", err);
}

bool path_names_directory(const char *path)
{
	return text_ends_with(path, "/") || text_equal(path_name(path), ".");
}
