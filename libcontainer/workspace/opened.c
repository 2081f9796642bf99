#include "workspace/opened.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "workspace/racks.h"

struct workspace *opened_new(const struct workspaces *all, const char *id)
{
	struct arena first = {0};
	struct workspace *workspace = arena_new(&first, struct workspace);
	const char *shared = host_shared_directory(&all->runtime->host);
	struct arena *arena = &workspace->arena;

	*workspace = (struct workspace){.arena = first,
					.runtime = *all->runtime,
					.dir = -1,
					.live = -1,
					.container = CONTAINER_NONE};
	workspace->runtime.arena = workspace->runtime.host.arena = arena;
	workspace->runtime.host.mounts = (struct mount_table){0};
	workspace->runtime.root = arena_printf(arena, "%s/workspaces", shared);
	workspace->runtime.systemd_cgroup = false;
	workspace->all = (struct workspaces){&workspace->runtime, arena_strdup(arena, all->store)};
	workspace->id = arena_strdup(arena, id);
	workspace->live_path = arena_printf(arena, "%s/stewards.v1/%s", shared, id);
	return workspace;
}

static int fail_unknown(const char *id, struct error *err)
{
	return fail_code(err, WORKSPACE_UNKNOWN, "there is no workspace \"%.200s\"", id);
}

static const char *racked_path(struct workspace *workspace)
{
	return rack_path(&workspace->arena, &workspace->all, RACK_WORKSPACES, workspace->id);
}

struct workspace *opened_find(const struct workspaces *all, const char *id, struct error *err)
{
	struct workspace *workspace = opened_new(all, id);

	errno = ENOENT;
	if (workspace_id_is_valid(id))
		workspace->dir = open(racked_path(workspace), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (workspace->dir >= 0)
		return workspace;
	if (errno == ENOENT)
		fail_unknown(id, err);
	else
		error_set_errno(err, "open %s", racked_path(workspace));
	opened_close(&workspace);
	return NULL;
}

void opened_close(struct workspace **workspace)
{
	struct arena arena;

	if (!*workspace)
		return;
	container_close(&(*workspace)->container);
	opened_unlock(*workspace);
	fd_close(&(*workspace)->dir);
	fd_close(&(*workspace)->live);
	arena = (*workspace)->arena;
	arena_free(&arena);
	*workspace = NULL;
}

int opened_lock(struct workspace *workspace, bool wait, struct error *err)
{
	int locked = rack_lock_entry(workspace->dir, wait, err);

	workspace->locked = locked > 0;
	if (locked > 0 && access(racked_path(workspace), F_OK) < 0)
		return fail_unknown(workspace->id, err);
	return locked;
}

/* A child that has not closed its copy of the descriptor yet would keep the lock. */
void opened_unlock(struct workspace *workspace)
{
	if (workspace->locked)
		flock(workspace->dir, LOCK_UN);
	workspace->locked = false;
}

int opened_read_record(struct workspace *workspace, struct error *err)
{
	if (stored_record_read(&workspace->arena, workspace->dir, WORKSPACE_RECORD_FILE,
			       &workspace_record_type, &workspace->record, err) < 0)
		return err->code == ENOENT && access(racked_path(workspace), F_OK) < 0
			       ? fail_unknown(workspace->id, err)
			       : fail_context(err, "workspace %s", workspace->id);
	workspace->runtime.audit_log = workspace->record.audit_log;
	return 0;
}

int opened_look(struct workspace *workspace, struct error *err)
{
	struct container *container = &workspace->container;

	container_close(container);
	*container = CONTAINER_NONE;
	fd_replace(&workspace->live,
		   open(workspace->live_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	if (container_open(&workspace->runtime, workspace->id, CONTAINER_READ, container, err) < 0)
		return err->code == CONTAINER_UNKNOWN ? CONTAINER_STOPPED : -1;
	return container_status(container, err);
}

int opened_root(struct workspace *workspace, struct error *err)
{
	const struct container *container = &workspace->container;
	AUTO_CLOSE int root =
		open(arena_printf(&workspace->arena, "/proc/%d/root", container->summary.pid),
		     O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root < 0)
		return fail_errno(err, "open the workspace's root");

	/* The number was still its own only if it lives. */
	if (process_await_end(container->init.pidfd, 0) != 0)
		return fail_code(err, ESRCH, "the workspace's processes have just ended");
	return fd_take(&root);
}

int opened_pin_image(struct workspace *workspace, const char *holder, struct image *image,
		     struct error *err)
{
	const struct image *named = workspace->record.basis.image;

	if (!named)
		return 0;
	if (image_open(&workspace->runtime.host,
		       &(struct image_request){named->digest, IMAGE_FETCH_NEVER}, image, err) < 0)
		return -1;
	return image_pin(image, holder, err);
}

bool opened_has_mark(const struct workspace *workspace, const char *mark)
{
	return faccessat(workspace->dir, mark, F_OK, 0) == 0;
}

int opened_set_mark(const struct workspace *workspace, const char *mark, bool present,
		    struct error *err)
{
	if (present)
		return file_create(workspace->dir, mark, "", 0, 0600, err) < 0 &&
				       err->code != EEXIST
			       ? -1
			       : 0;
	return unlinkat(workspace->dir, mark, 0) < 0 && errno != ENOENT
		       ? fail_errno(err, "remove %s", mark)
		       : 0;
}
