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

static int compare_destinations(const void *a, const void *b)
{
	return strcmp(((const struct job_bind *)a)->destination,
		      ((const struct job_bind *)b)->destination);
}

void job_binds_sort(struct job_binds *binds)
{
	if (binds->count)
		qsort(binds->items, binds->count, sizeof(*binds->items), compare_destinations);
}

struct lookout {
	struct arena *arena;
	struct host_view view;
	const struct job_binds *binds;
};

/* Where the host has the job's path, if the job may execute or pass through it; else NULL. */
static const char *reach(const struct lookout *lookout, const char *path, struct stat *status)
{
	const struct host_view *view = &lookout->view;
	const char *on_host = arena_printf(lookout->arena, "%s%s",
					   host_view_shows(view, path) ? "" : view->skeleton, path);
	mode_t needed = view->binds.count ? S_IXOTH : 0111;
	bool leads_to_bind = false;

	FOR_EACH(bind, lookout->binds) {
		const char *rest = path_below(path, bind->destination);

		leads_to_bind |= !rest && path_below(bind->destination, path);
		if (rest) {
			on_host = arena_printf(lookout->arena, "%s%s%s", bind->source,
					       *rest ? "/" : "", rest);
			needed = bind->as_stranger ? S_IXOTH : 0111;
		}
	}
	if (lstat(on_host, status) < 0)
		status->st_mode = leads_to_bind ? S_IFDIR | 0755 : 0;
	return status->st_mode & needed ? on_host : NULL;
}

/* Walks the path as the kernel would in the job. Root is assumed to have made the rootfs usable. */
static bool is_executable(const struct lookout *lookout, const char *rest)
{
	struct arena *arena = lookout->arena;
	const char *reached = "/";
	struct stat status = {0};

	for (int links = 0; *(rest += strspn(rest, "/"));) {
		size_t length = strcspn(rest, "/");
		const char *path = path_absolute(arena, reached, arena_copy(arena, rest, length));
		const char *on_host = reach(lookout, path, &status);
		const char *target;

		rest += length;
		if (!on_host)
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

static const char *search_path(const struct strings *env, const char *otherwise)
{
	FOR_EACH(assignment, env)
		otherwise = text_after(*assignment, "PATH=") ?: otherwise;
	return otherwise;
}

bool job_can_run(const struct job_description *description, const char *program)
{
	AUTO_FREE struct arena arena = {0};
	const struct image *image = description->image;
	const char *path = image ? search_path(&image->env, JOB_SEARCH_PATH) : JOB_SEARCH_PATH;
	struct strings directories = text_split(&arena, search_path(&description->env, path), ":");
	struct lookout lookout = {&arena, .binds = &description->binds};

	if (strchr(program, '/') && job_path_is_valid(program))
		return true; /* it may be one of the job's own files */
	if (!find_view(&arena, image ? image->rootfs : description->rootfs, &lookout.view))
		return false;
	if (strchr(program, '/'))
		return is_executable(&lookout, program);
	FOR_EACH(directory, &directories)
		if (is_executable(&lookout, arena_printf(&arena, "%s/%s", *directory, program)))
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
