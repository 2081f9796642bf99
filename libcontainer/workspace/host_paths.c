#include "workspace/host_paths.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"

/* One that is missing stays as it is, for the error that names it. */
static const char *resolve(struct arena *arena, const char *path)
{
	char real[PATH_MAX];

	return path && realpath(path, real) ? arena_strdup(arena, real) : path;
}

/* A stranger's binds are the administrator's programs, whose links an upgrade moves. */
void host_paths_resolve(struct arena *arena, struct workspace_record *record)
{
	const struct job_binds named = record->binds;

	record->binds = (struct job_binds){0};
	FOR_EACH(bind, &named) {
		struct job_bind *resolved = list_add(arena, &record->binds);

		*resolved = *bind;
		if (!bind->as_stranger)
			resolved->source = resolve(arena, bind->source);
	}
	/* A snapshot's was resolved for the workspace that it was taken of. */
	if (!record->snapshot)
		record->basis.rootfs = resolve(arena, record->basis.rootfs);
}

static int check_has_no_link(const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open_resolving(AT_FDCWD, path, O_PATH, 0, RESOLVE_NO_SYMLINKS);

	if (fd >= 0 || errno != ELOOP)
		return 0;
	return fail_code(err, ELOOP,
			 "%s has a symbolic link in it that was not there at first, and which is "
			 "not followed; put back what was there",
			 path);
}

int host_paths_check(const struct workspace_record *record, struct error *err)
{
	FOR_EACH(bind, &record->binds)
		if (!bind->as_stranger && check_has_no_link(bind->source, err) < 0)
			return -1;
	return record->basis.rootfs ? check_has_no_link(record->basis.rootfs, err) : 0;
}

struct job_binds host_paths_binds(struct arena *arena, const struct workspace_record *record)
{
	struct job_binds binds = {0};

	FOR_EACH(bind, &record->binds) {
		struct job_bind *copy = list_add(arena, &binds);

		*copy = *bind;
		copy->is_resolved = !bind->as_stranger;
	}
	return binds;
}

static bool lies_in_writable_bind(const struct workspace_record *record, const char *path)
{
	FOR_EACH(bind, &record->binds)
		if (bind->writable && path_below(path, bind->source))
			return true;
	return false;
}

int host_path_open(const struct workspace_record *record, const char *path, int flags,
		   struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *unlinked = NULL;
	int fd;

	for (const char *rest = strchr(path, '/'); rest && !unlinked;
	     rest = strchr(rest + 1, '/')) {
		const char *start = resolve(&arena, arena_copy(&arena, path, rest - path + 1));

		if (lies_in_writable_bind(record, start))
			unlinked = arena_printf(&arena, "%s%s", start, rest);
	}
	fd = unlinked ? open_resolving(AT_FDCWD, unlinked, flags, 0, RESOLVE_NO_SYMLINKS)
		      : open(path, flags | O_CLOEXEC);
	if (fd < 0 && unlinked && errno == ELOOP)
		return fail_code(err, ELOOP,
				 "%s leads through a symbolic link that the workspace can change, "
				 "and which is not followed",
				 path);
	return fd < 0 ? fail_errno(err, "open %s", path) : fd;
}
