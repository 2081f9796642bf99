#include "workspace/upper.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "keeper/aside.h"
#include "rootfs/job_layers.h"
#include "rootfs/mountfd.h"
#include "workspace/attendants.h"
#include "workspace/owner_rights.h"

#define MOUNT_POINT "files"
#define DRAFT "files.new"

/* It stays only once it has been noted, and so can be ended. */
static _Noreturn void hold_for_ever(int upper, int creator)
{
	struct error ignored;
	char noted;

	if (aside_detach("redoubt-holder", (int[]){upper, creator}, 2, &ignored) < 0 ||
	    read(creator, &noted, 1) != 1)
		_exit(1);
	for (;;)
		pause();
}

static int appoint_holder(struct workspace *workspace, int upper, struct error *err)
{
	AUTO_CLOSE int channel = -1;
	pid_t pid = aside_fork(&workspace->container.summary.cgroup, 0, &channel, err);

	if (pid == 0)
		hold_for_ever(upper, channel);
	if (pid < 0 || attendant_note(workspace->live, ATTENDANT_HOLDER,
				      (struct attendant){pid, (uint64_t)upper}, err) < 0)
		return -1;
	return fd_write_all(channel, "", 1) < 0 ? fail_errno(err, "start the holder of its files")
						: 0;
}

int upper_hold(struct workspace *workspace, struct error *err)
{
	AUTO_CLOSE int upper = fd_take(&workspace->container.init.handed[HOLD_UPPER]);
	AUTO_CLOSE int point = -1;

	if (!workspace->runtime.host.privileged)
		return appoint_holder(workspace, upper, err);
	if (mkdirat(workspace->live, MOUNT_POINT, 0700) < 0 ||
	    (point = openat(workspace->live, MOUNT_POINT, O_PATH | O_CLOEXEC)) < 0 ||
	    mountfd_attach(upper, point) < 0)
		return fail_errno(err, "mount its files on %s", workspace->live_path);
	return 0;
}

/* One that lives and cannot be asked has the files all the same, so that error is not ENOENT. */
static int borrow_from(struct workspace *workspace, const char *name, struct error *err)
{
	struct attendant attendant;
	AUTO_CLOSE int pidfd = attendant_open(workspace->live, name, &attendant, err);
	AUTO_CLOSE int upper = -1;

	if (pidfd < 0 && err->code != ENOENT && err->code != ESRCH)
		return -1;
	if (pidfd >= 0) {
		upper = open(arena_printf(&workspace->arena, "/proc/%d/fd/%" PRIu64, attendant.pid,
					  attendant.value),
			     O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (upper < 0)
			error_set(err, EACCES,
				  "reach its files through its %s: %s; call as the user and the "
				  "group that woke it",
				  name, errno_text(errno));
	}
	/* A process that is ending loses its descriptors first. */
	if (pidfd < 0 ||
	    process_await_end(pidfd, upper < 0 ? deadline_after(NS_PER_SECOND) : 0) > 0)
		return fail_code(err, ENOENT, "its files are not in memory");
	return fd_take(&upper);
}

/* The mount may be in another mount namespace, such as that of a service that has restarted. */
int upper_open(struct workspace *workspace, struct error *err)
{
	AUTO_CLOSE int upper =
		openat(workspace->live, MOUNT_POINT, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statx status;

	if (upper >= 0 && statx(upper, "", AT_EMPTY_PATH, 0, &status) < 0)
		return fail_errno(err, "stat its files");
	if (upper >= 0 && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return fd_take(&upper);
	fd_replace(&upper, borrow_from(workspace, ATTENDANT_STEWARD, err));
	if (upper < 0 && err->code == ENOENT)
		upper = borrow_from(workspace, ATTENDANT_HOLDER, err);
	return fd_take(&upper);
}

int upper_provide_holder(struct workspace *workspace, struct error *err)
{
	AUTO_CLOSE int holder = -1;
	AUTO_CLOSE int upper = -1;

	if (workspace->runtime.host.privileged)
		return 0;
	holder = attendant_open(workspace->live, ATTENDANT_HOLDER, &(struct attendant){0}, err);
	if (holder >= 0)
		return 0;
	upper = upper_open(workspace, err);
	return upper < 0 ? -1 : appoint_holder(workspace, upper, err);
}

const char *upper_mount_point(struct workspace *workspace)
{
	return arena_printf(&workspace->arena, "%s/" MOUNT_POINT, workspace->live_path);
}

int upper_release(struct workspace *workspace, struct error *err)
{
	const char *point = upper_mount_point(workspace);

	attendant_end(workspace->live, ATTENDANT_HOLDER);
	umount2(point, MNT_DETACH | UMOUNT_NOFOLLOW);
	return rmdir(point) < 0 && errno != ENOENT ? fail_errno(err, "unmount %s", point) : 0;
}

struct transfer {
	int from, to;
	struct id_maps maps;
	uint64_t byte_limit, bytes;
};

static int carry_out(void *context, struct error *err)
{
	struct transfer *transfer = context;

	return job_layer_copy(transfer->from, transfer->to, &transfer->maps, transfer->byte_limit,
			      &transfer->bytes, err);
}

/* Opens where they are now, and finds what turns their ids into the workspace's own. */
static int open_source(struct workspace *workspace, struct id_maps *maps, struct error *err)
{
	const struct blueprint *blueprint;
	AUTO_CLOSE int from = -1;

	if (workspace->container.dir < 0) {
		from = openat(workspace->dir, SAVED_FILES, O_PATH | O_DIRECTORY | O_CLOEXEC);
		return from < 0 ? fail_errno(err, "open its saved files") : fd_take(&from);
	}
	from = upper_open(workspace, err);
	blueprint = from < 0 ? NULL : container_blueprint(&workspace->container, err);
	if (blueprint && blueprint->hardening.remap)
		*maps = id_maps_invert(
			&workspace->arena,
			&(struct id_maps){blueprint->uid_mappings, blueprint->gid_mappings});
	return blueprint ? fd_take(&from) : -1;
}

int upper_copy(struct workspace *workspace, int dir, const char *name, uint64_t byte_limit,
	       uint64_t *bytes, struct error *err)
{
	struct transfer transfer = {.byte_limit = byte_limit};
	AUTO_CLOSE int from = open_source(workspace, &transfer.maps, err);
	AUTO_CLOSE int to = -1;

	if (from < 0)
		return -1;
	if (mkdirat(dir, name, 0700) < 0 || (to = openat(dir, name, O_RDONLY | O_CLOEXEC)) < 0)
		return fail_errno(err, "make a directory for its files");
	transfer.from = from;
	transfer.to = to;
	if (with_owner_rights(&workspace->runtime.host, carry_out, &transfer, sizeof(transfer),
			      err) < 0)
		return -1;
	*bytes = transfer.bytes;
	return 0;
}

static int put_draft_in_place(int dir, struct error *err)
{
	if (syncfs(dir) < 0)
		return fail_errno(err, "flush them to the disk");
	if ((renameat2(dir, DRAFT, dir, SAVED_FILES, RENAME_EXCHANGE) < 0 &&
	     (errno != ENOENT || renameat(dir, DRAFT, dir, SAVED_FILES) < 0)) ||
	    fsync(dir) < 0)
		return fail_errno(err, "replace what was saved before");
	return 0;
}

int upper_drop_draft(struct workspace *workspace, struct error *err)
{
	return owner_remove(&workspace->runtime.host, workspace->dir, DRAFT, err);
}

int upper_save(struct workspace *workspace, struct error *err)
{
	AUTO_CLOSE int upper = upper_open(workspace, err);
	struct error later;
	int result;

	if (upper < 0)
		return err->code == ENOENT ? 0 : -1;
	if (upper_drop_draft(workspace, err) < 0)
		return -1;
	result = upper_copy(workspace, workspace->dir, DRAFT, 0, &(uint64_t){0}, err);
	if (result == 0)
		result = put_draft_in_place(workspace->dir, err);
	upper_drop_draft(workspace, &later);
	if (result < 0)
		return fail_context(err, "save the workspace's files in %s", workspace->all.store);
	return opened_set_mark(workspace, MARK_AWAKE, false, err);
}
