/*
 * Copies between the host and a workspace. The workspace's path is opened by a child that is its
 * user, so the host's root follows none of its links. Below that descriptor the copier follows
 * none.
 */
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/log.h"
#include "base/path.h"
#include "base/process.h"
#include "base/socket.h"
#include "copy/placing.h"
#include "keeper/aside.h"
#include "sandbox/job_config.h"
#include "sandbox/other_kernel.h"
#include "workspace/entering.h"
#include "workspace/host_paths.h"
#include "workspace/steward.h"

enum { DEEPEST_COPY = 256 };

static int become_user(const struct workspace *workspace)
{
	const struct container *container = &workspace->container;
	const struct user *user = &container->blueprint->spec.process->user;
	struct error err;

	if (setns(container->init.pidfd, CLONE_NEWUSER) < 0 ||
	    (workspace->runtime.host.privileged &&
	     setgroups(user->additional_gids.count, user->additional_gids.items) < 0) ||
	    setresgid(user->gid, user->gid, user->gid) < 0 ||
	    setresuid(user->uid, user->uid, user->uid) < 0)
		return -1;
	return aside_limit_privilege(user->uid ? 0 : 1ULL << CAP_DAC_OVERRIDE, &err);
}

enum purpose {
	TO_READ,  /* a file or a directory */
	TO_WRITE, /* into a directory */
	TO_MAKE,  /* the same, where it may be missing */
};

static int open_as_user(int root, const char *path, enum purpose purpose)
{
	AUTO_CLOSE int found =
		purpose == TO_MAKE
			? inroot_make(root, path, S_IFDIR | 0755)
			: inroot_open(root, path, O_PATH | (purpose == TO_WRITE ? O_DIRECTORY : 0));
	struct stat status;

	if (found < 0 || fstat(found, &status) < 0)
		return -1;
	if (purpose != TO_READ)
		return faccessat(found, ".", W_OK, AT_EACCESS) < 0 ? -1 : fd_take(&found);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return errno = EINVAL, -1;
	return inroot_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

/* We would read below it with our own rights, and some of those files have no end. */
static bool is_kernels(const struct workspace *workspace, int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC ||
	       other_kernel_covers(&workspace->container, fd);
}

static int open_inside(struct workspace *workspace, const char *path, enum purpose purpose,
		       struct error *err)
{
	AUTO_CLOSE int root = opened_root(workspace, err);
	int code = ECHILD;
	int opened = -1;
	int ends[2];
	pid_t pid;

	if (root < 0)
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "socketpair");
	pid = fork();
	if (pid == 0) {
		umask(022);
		opened = become_user(workspace) < 0 ? -1 : open_as_user(root, path, purpose);
		code = errno;
		_exit(socket_send(ends[1], &code, sizeof(code), opened) < 0);
	}
	close(ends[1]);
	if (pid > 0 && process_reap(pid) >= 0)
		socket_receive(ends[0], &code, sizeof(code), &opened);
	close(ends[0]);
	if (opened >= 0 && is_kernels(workspace, opened)) {
		close(opened);
		return fail_code(err, EPERM,
				 "%s in the workspace is its kernel's own; use exec to reach it",
				 path);
	}
	if (opened < 0 && code == EINVAL)
		return fail(err, "%s in the workspace is neither a file nor a directory", path);
	return opened < 0 ? fail_code(err, code, "%s in the workspace: %s", path, errno_text(code))
			  : opened;
}

static const char *working_directory(struct workspace *workspace)
{
	const struct job_description job = record_describe_job(&workspace->record);

	return job_make_process(&workspace->runtime, &job, &(struct job_role){0})->cwd;
}

/* A copy can take long, so it holds no lock, but counts as use for as long as *use is open. */
static struct workspace *begin(const struct workspaces *all, const char *id, const char **path,
			       bool writes, int *use, struct error *err)
{
	struct workspace *workspace = workspace_enter(all, id, NEED_AWAKE, err);
	const struct blueprint *blueprint =
		workspace ? container_blueprint(&workspace->container, err) : NULL;

	if (!blueprint) {
		opened_close(&workspace);
		return NULL;
	}
	*use = steward_announce_use(workspace);
	if (writes)
		TEMP_FAILURE_RETRY(flock(workspace->live, LOCK_SH));
	if (**path != '/')
		*path = arena_printf(&workspace->arena, "%s/%s", working_directory(workspace),
				     *path);
	opened_unlock(workspace);
	return workspace;
}

static void warn_of_omission(void *context, const char *path, const char *what)
{
	(void)context;
	log_warning("\"%s\" is %s, and was not copied", path, what);
}

/* An idmapped bind takes no file from the host's root. The capabilities stay, to read the source.
 */
static int write_as(struct owner owner, struct error *err)
{
	cap_t before = cap_get_proc();
	int result;

	setfsgid(owner.gid);
	setfsuid(owner.uid);
	result = !before || cap_set_proc(before) < 0 ? fail_errno(err, "take the workspace's ids")
						     : 0;
	cap_free(before);
	return result;
}

/* As cp: into a directory under its own name, unless that name is "."; else it becomes the path. */
static int find_place(struct workspace *workspace, const char *path, struct placing *placing,
		      struct error *err)
{
	placing->name = ".";
	placing->dir = open_inside(workspace, path, TO_WRITE, err);
	if (placing->dir >= 0 || (err->code != ENOENT && err->code != ENOTDIR))
		return placing->dir;
	placing->is_directory = path_names_directory(path);
	path = path_absolute(&workspace->arena, "/", path);
	placing->name = path_name(path);
	return placing->dir =
		       open_inside(workspace, path_parent(&workspace->arena, path), TO_MAKE, err);
}

static const char *name_of_copy(struct arena *arena, const char *source)
{
	const char *name = path_name(path_absolute(arena, "/", source));

	return *name && !text_equal(path_name(source), ".") && !text_equal(path_name(source), "..")
		       ? name
		       : NULL;
}

/* Files that were being written while it was put away are not among those that were saved. */
static int check_still_awake(const struct workspace *workspace, struct error *err)
{
	if (process_await_end(workspace->container.init.pidfd, 0) == 0)
		return 0;
	return fail_code(err, ESRCH, "the workspace was stopped or deleted during the copy");
}

int workspace_copy_in(const struct workspaces *all, const char *id, const char *source,
		      const char *path, struct error *err)
{
	AUTO_CLOSE int use = -1;
	AUTO_WORKSPACE struct workspace *workspace = begin(all, id, &path, true, &use, err);
	const struct host *host = &all->runtime->host;
	struct copy copy = {COPY_PLAIN, .depth_limit = DEEPEST_COPY, .keeps_all_links = true,
			    .hides_drafts = true, .left_out = warn_of_omission};
	struct placing placing = {0};
	AUTO_CLOSE int from = -1;
	AUTO_CLOSE int dir = -1;
	struct error later;
	int result;

	if (!workspace)
		return -1;
	from = host_path_open(&workspace->record, source, O_RDONLY | O_NOCTTY, err);
	if (from < 0)
		return -1;
	copy.owner = job_owner(workspace->container.blueprint);
	dir = find_place(workspace, path, &placing, err);
	if (dir < 0 || write_as(copy.owner, err) < 0)
		return -1;
	result = copy_to_place(&copy, from, name_of_copy(&workspace->arena, source), &placing, err);
	if (write_as((struct owner){host->uid, host->gid}, &later) < 0 || result < 0)
		return result < 0 ? fail_context(err, "copy %s to %s", source, path)
				  : fail(err, "%s", later.text);
	return opened_lock(workspace, true, err) < 0 ? -1 : check_still_awake(workspace, err);
}

static int find_place_outside(struct workspace *workspace, const char *path,
			      struct placing *placing, struct error *err)
{
	placing->name = ".";
	placing->dir = host_path_open(&workspace->record, path, O_PATH | O_DIRECTORY, err);
	if (placing->dir >= 0 || (err->code != ENOENT && err->code != ENOTDIR))
		return placing->dir;
	placing->is_directory = path_names_directory(path);
	path = path_absolute(&workspace->arena, "/", path);
	placing->name = path_name(path);
	path = path_parent(&workspace->arena, path);
	return placing->dir = host_path_open(&workspace->record, path, O_PATH | O_DIRECTORY, err);
}

int workspace_copy_out(const struct workspaces *all, const char *id, const char *path,
		       const char *destination, struct error *err)
{
	AUTO_CLOSE int use = -1;
	AUTO_WORKSPACE struct workspace *workspace = begin(all, id, &path, false, &use, err);
	struct copy copy = {COPY_PLAIN,
			    OWNER_CALLER,
			    .depth_limit = DEEPEST_COPY,
			    .goes_on = true,
			    .skips_mounts = true,
			    .hides_drafts = true,
			    .left_out = warn_of_omission};
	AUTO_CLOSE int from = workspace ? open_inside(workspace, path, TO_READ, err) : -1;
	struct placing placing = {0};
	AUTO_CLOSE int dir =
		from < 0 ? -1 : find_place_outside(workspace, destination, &placing, err);

	if (dir < 0)
		return -1;

	/* An image's files may be of any size, so only what the copy adds to them is bounded. */
	copy.surplus_limit = workspace->record.limits.scratch_bytes;
	if (copy_to_place(&copy, from, name_of_copy(&workspace->arena, path), &placing, err) < 0)
		return fail_context(err, "copy %s to %s", path, destination);
	return 0;
}
