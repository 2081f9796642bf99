#include "workspace/life.h"

#include <fcntl.h>

#include "base/fd.h"
#include "base/path.h"
#include "copy/copy.h"
#include "proxy/proxy.h"
#include "workspace/attendants.h"
#include "workspace/upper.h"

int life_set_frozen(struct workspace *workspace, bool frozen, struct error *err)
{
	struct container *container = &workspace->container;
	int status = container->dir < 0 ? CONTAINER_STOPPED : container_status(container, err);
	int result = status < 0 ? -1 : 0;

	if (status == (frozen ? CONTAINER_RUNNING : CONTAINER_PAUSED))
		result = (frozen ? container_pause : container_resume)(container, err);
	container_unlock(container);
	return result;
}

/* The container's record has the ids of the files in memory, so save those first. */
int life_end(struct workspace *workspace, struct error *err)
{
	struct container *container = &workspace->container;
	AUTO_CLOSE int parent = -1;

	if (container->dir >= 0 && container_delete(container, true, err) < 0 &&
	    err->code != CONTAINER_UNKNOWN)
		return -1;
	container_close(container);
	*container = CONTAINER_NONE;
	if (workspace->live < 0)
		return 0;
	attendant_end(workspace->live, ATTENDANT_STEWARD);
	if (proxy_end(workspace->live_path, err) < 0 || upper_release(workspace, err) < 0)
		return -1;
	fd_close(&workspace->live);
	parent = open(path_parent(&workspace->arena, workspace->live_path), O_PATH | O_CLOEXEC);
	return parent < 0 ? fail_errno(err, "open %s", workspace->live_path)
			  : copy_remove(parent, workspace->id, err);
}

int life_put_away(struct workspace *workspace, struct error *err)
{
	struct error later;

	if (workspace->container.dir >= 0 &&
	    (life_set_frozen(workspace, true, err) < 0 || upper_save(workspace, err) < 0)) {
		life_set_frozen(workspace, opened_has_mark(workspace, MARK_PAUSED), &later);
		return -1;
	}
	return life_end(workspace, err);
}
