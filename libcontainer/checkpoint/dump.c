#include "checkpoint/dump.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "cgroup/control.h"
#include "checkpoint/cgroup_yard.h"
#include "checkpoint/rpc_options.h"
#include "checkpoint/saved_files.h"
#include "checkpoint/staging.h"
#include "checkpoint/stdio_pipes.h"
#include "checkpoint/unsavable.h"

struct dump {
	const struct subject *subject;
	const struct checkpoint_options *options;
	uint64_t deadline;
	int image, work;
	struct mount_roles mounts;
	struct cgroup_yard yard;
	struct manifest manifest;
};

static void dump_close(struct dump *dump)
{
	fd_close(&dump->image);
	fd_close(&dump->work);
}

static int check_parent(const struct dump *dump, struct error *err)
{
	const char *path = dump->options->parent_path;
	struct stat parent;
	struct stat image;

	if (!path)
		return 0;
	if (path[0] == '/')
		return fail(err, "--parent-path must be relative to the image");
	if (fstat(dump->image, &image) < 0 ||
	    fstatat(dump->image, arena_printf(dump->subject->arena, "%s/", path), &parent, 0) < 0)
		return fail_errno(err, "invalid --parent-path: %s/%s", dump->options->image_path,
				  path);
	if (parent.st_dev == image.st_dev && parent.st_ino == image.st_ino)
		return fail(err, "invalid --parent-path: it is the image itself");
	return 0;
}

static int open_directories(struct dump *dump, struct error *err)
{
	dump->image = directory_open_or_make(dump->options->image_path, 0700, err);
	if (dump->image < 0 || check_parent(dump, err) < 0)
		return -1;
	dump->work = directory_open_or_make(dump->options->work_path, 0700, err);
	return dump->work < 0 ? -1 : 0;
}

/*
 * CRIU refuses a namespace that belongs to the host while the user namespace is the container's. It
 * takes those that it is in itself for none of its business.
 */
static int prepare_criu(void *context, int fds[CRIU_FDS], struct error *err)
{
	const struct dump *dump = context;
	const struct subject *subject = dump->subject;
	int types = CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC;

	/* The files hold the processes' memory, and the directory may be one that others can read.
	 */
	umask(0077);
	fds[CRIU_FD_IMAGE] = dump->image;
	fds[CRIU_FD_WORK] = dump->work;
	if (dump->yard.path && (staging_enter(subject, err) < 0 ||
				cgroup_yard_lay_out(subject->arena, &dump->yard, err) < 0))
		return -1;
	if (spec_namespace(subject->spec, CLONE_NEWTIME))
		types |= CLONE_NEWTIME;
	if (subject->hardening->remap && setns(subject->pidfd, types) < 0)
		return fail_errno(err, "enter the container's namespaces");
	return 0;
}

/* A namespace that the config joins is somebody else's, and stays. */
static int declare_joined(const struct subject *subject, int type, const char *name,
			  const char *key, struct criu_request *request, struct error *err)
{
	const struct namespace_entry *entry = spec_namespace(subject->spec, type);
	const char *path = arena_printf(subject->arena, "/proc/%d/ns/%s", subject->pid, name);
	struct stat status;

	if (!entry || !entry->path)
		return 0;
	if (stat(path, &status) < 0)
		return fail_errno(err, "stat %s", path);
	protobuf_put_string(
		&request->options, RPC_EXTERNAL,
		arena_printf(subject->arena, "%s[%ju]:%s", name, (uintmax_t)status.st_ino, key));
	return 0;
}

static int describe(struct dump *dump, struct criu_request *request, struct error *err)
{
	const struct subject *subject = dump->subject;
	const struct cgroup_directory *freezer = cgroup_directory(subject->cgroup, "freezer")
							 ?: cgroup_directory(subject->cgroup, NULL);

	if (!rpc_options_ignore_cgroups(subject, dump->options) &&
	    cgroup_yard_plan(subject, &dump->yard, err) < 0)
		return -1;
	protobuf_put_string(&request->options, RPC_CGROUP_YARD, dump->yard.path);
	protobuf_put_number(&request->options, RPC_PID, (unsigned)subject->pid);
	protobuf_put_number(&request->options, RPC_AUTO_DEDUP, dump->options->auto_dedup);
	protobuf_put_string(&request->options, RPC_ROOT, subject->spec->root.path);
	protobuf_put_string(&request->options, RPC_FREEZE_CGROUP, freezer ? freezer->path : NULL);
	FOR_EACH(mount, &dump->mounts)
		if (mount->key)
			rpc_options_put_strings(request, RPC_EXT_MNT, mount->point, mount->key);
	if (declare_joined(subject, CLONE_NEWNET, "net", EXTERNAL_NETWORK, request, err) < 0)
		return -1;
	return declare_joined(subject, CLONE_NEWPID, "pid", EXTERNAL_PIDS, request, err);
}

/* CRIU has written its files and still holds the processes, which go on if this fails. */
static int complete_image(struct dump *dump, struct error *err)
{
	const struct subject *subject = dump->subject;
	struct manifest *manifest = &dump->manifest;
	uint64_t now;

	if (unsavable_check(subject, &dump->mounts, dump->image, err) < 0 ||
	    stdio_pipes_store(subject, dump->image, err) < 0 ||
	    saved_files_store(subject, &dump->mounts, dump->image, &manifest->mounts, err) < 0)
		return -1;
	now = clock_now();
	if (now >= dump->deadline)
		return fail_code(err, ETIMEDOUT, "the container's deadline has passed");
	if (dump->deadline != NO_DEADLINE)
		manifest->deadline_left_ms = MAX((dump->deadline - now) / NS_PER_MS, 1);
	return manifest_finish(subject->arena, dump->image, manifest, err);
}

static int on_event(void *context, struct criu_event *event, struct error *err)
{
	struct dump *dump = context;
	const int *status_fd = dump->options->status_fd;

	if (text_equal(event->name, "post-dump"))
		return complete_image(dump, err);
	if (text_equal(event->name, "status-ready") && status_fd) {
		if (fd_write_all(*status_fd, "", 1) < 0)
			log_warning("write to --status-fd: %s", errno_text(errno));
		close(*status_fd);
	}
	return 0;
}

int dump_container(const struct subject *subject, const struct checkpoint_options *options,
		   uint64_t deadline, struct error *err)
{
	__attribute__((cleanup(dump_close))) struct dump dump = {subject, options, deadline, -1,
								 -1};
	const struct criu_setting setting = {.prepare = prepare_criu, .context = &dump};
	AUTO_CRIU struct criu criu = CRIU_NONE;
	struct criu_request request;

	if (rpc_options_judge(subject, options, err) < 0 ||
	    rpc_options_check(subject->arena, options, err) < 0 ||
	    open_directories(&dump, err) < 0 || mount_roles_find(subject, &dump.mounts, err) < 0)
		return -1;
	request =
		rpc_options_begin(subject, options, options->pre_dump ? CRIU_PRE_DUMP : CRIU_DUMP);
	request.on_event = on_event;
	request.context = &dump;
	if (describe(&dump, &request, err) < 0 ||
	    manifest_begin(subject, dump.image, &dump.manifest, err) < 0)
		return -1;
	dump.manifest.pre_dump = options->pre_dump;
	dump.manifest.sends_pages = options->page_server && !options->lazy_pages;
	if (criu_start(subject->arena, &setting, &criu, err) < 0 ||
	    criu_ask(&criu, &request, err) < 0)
		return -1;
	return options->pre_dump ? manifest_finish(subject->arena, dump.image, &dump.manifest, err)
				 : 0;
}
