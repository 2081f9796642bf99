/* What a job would find in its root, told without building one. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "sandbox/host_view.h"
#include "sandbox/job_config.h"

enum { MOST_LINKS = 40 };

/* Another rootfs is a view without binds. */
static bool find_view(struct arena *arena, const char *rootfs, struct host_view *view)
{
	struct error err;
	struct host host;

	*view = (struct host_view){.skeleton = rootfs};
	return rootfs || (host_probe(arena, &host, &err) == 0 &&
			  host_view_prepare(arena, &host, false, view, &err) == 0);
}

/* Walks the path as the kernel would in the job. Root is assumed to have made the rootfs usable. */
static bool is_executable(struct arena *arena, const struct host_view *view, const char *rest)
{
	const mode_t needed = view->binds.count ? S_IXOTH : 0111;
	const char *reached = "/";
	struct stat status = {0};

	for (int links = 0; *(rest += strspn(rest, "/"));) {
		size_t length = strcspn(rest, "/");
		const char *path = path_absolute(arena, reached, arena_copy(arena, rest, length));
		const char *on_host = host_view_shows(view, path)
					      ? path
					      : arena_printf(arena, "%s%s", view->skeleton, path);
		const char *target;

		rest += length;
		if (lstat(on_host, &status) < 0 || !(status.st_mode & needed))
			return false;
		if (!S_ISLNK(status.st_mode)) {
			reached = path;
			continue;
		}
		target = link_read(arena, AT_FDCWD, on_host);
		if (!target || ++links > MOST_LINKS)
			return false;
		reached = target[0] == '/' ? "/" : reached;
		rest = arena_printf(arena, "%s/%s", target, rest);
	}
	return S_ISREG(status.st_mode);
}

bool job_can_run(const char *rootfs, const char *program)
{
	AUTO_FREE struct arena arena = {0};
	struct strings directories = text_split(&arena, JOB_SEARCH_PATH, ":");
	struct host_view view;

	if (strchr(program, '/') && job_path_is_valid(program))
		return true; /* it may be one of the job's own files */
	if (!find_view(&arena, rootfs, &view))
		return false;
	if (strchr(program, '/'))
		return is_executable(&arena, &view, program);
	FOR_EACH(directory, &directories)
		if (is_executable(&arena, &view,
				  arena_printf(&arena, "%s/%s", *directory, program)))
			return true;
	return false;
}

bool job_can_see(const char *rootfs, const char *host_path)
{
	AUTO_FREE struct arena arena = {0};
	struct host_view view;
	char path[PATH_MAX];
	char root[PATH_MAX];

	/* What does not exist yet will lie in its nearest directory that does. */
	while (!realpath(host_path, path)) {
		if (text_equal(host_path, "/") || text_equal(host_path, "."))
			return true;
		host_path = path_parent(&arena, host_path);
	}
	if (rootfs)
		return realpath(rootfs, root) && path_below(path, root);
	return !find_view(&arena, NULL, &view) || host_view_shows(&view, path);
}
