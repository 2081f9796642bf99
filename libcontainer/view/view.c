#include "view/view.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "keeper/aside.h"
#include "layer/engine.h"
#include "view/server.h"

/* What root needs to make any file with any owner. None of them leads out of a chroot. */
#define CAPABILITIES                                                                               \
	(1ULL << CAP_CHOWN | 1ULL << CAP_DAC_OVERRIDE | 1ULL << CAP_FOWNER | 1ULL << CAP_FSETID |  \
	 1ULL << CAP_SETFCAP)

static int shut_in(const struct view_request *request, struct error *err)
{
	const struct owner root = id_maps_apply(request->container, (struct owner){0, 0});

	if (fchdir(request->files) < 0 || chroot(".") < 0 || close(request->files) < 0 ||
	    prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP | SECBIT_NOROOT) < 0 ||
	    (setgroups(0, NULL) < 0 && errno != EPERM) ||
	    setresgid(root.gid, root.gid, root.gid) < 0 ||
	    setresuid(root.uid, root.uid, root.uid) < 0)
		return fail_errno(err, "enter the container's files");
	return aside_limit_privilege(CAPABILITIES, err);
}

/* Its one word to the runtime is an errno value. SIGTERM ends it, as a host's shutdown expects. */
static _Noreturn void run_server(const struct view_request *request, int device, int channel)
{
	struct arena arena = {0};
	const struct id_maps inward = request->is_remap ? *request->container : NO_ID_MAPS;
	const struct id_maps outward = id_maps_invert(&arena, &inward);
	struct error err = {0};

	if (aside_detach("redoubt-view", (int[]){device, channel, request->files}, 3, &err) == 0 &&
	    process_reset_signals(&err) == 0 && shut_in(request, &err) == 0)
		err.code = 0;
	umask(0);
	if (write(channel, &err.code, sizeof(err.code)) < 0 || err.code)
		_exit(1);
	close(channel);
	server_run(device, &inward, &outward);
	_exit(0);
}

static int start_server(const struct view_request *request, int device, struct error *err)
{
	AUTO_CLOSE int channel = -1;
	pid_t pid = aside_fork(request->cgroup, 0, &channel, err);
	int code = ESRCH;

	if (pid == 0)
		run_server(request, device, channel);
	if (pid < 0)
		return fail_context(err, "start its server");
	if (read(channel, &code, sizeof(code)) < 0)
		code = errno;
	return code ? fail_code(err, code, "start its server: %s", errno_text(code)) : 0;
}

/* Without "allow_other", only the caller's own user gets in. */
static int configure(int context, int device, const char *label)
{
	AUTO_FREE struct arena arena = {0};
	const struct pair options[] = {
		{"source", VIEW_SOURCE},
		{"subtype", VIEW_SOURCE},
		{"fd", arena_printf(&arena, "%d", device)},
		{"rootmode", "40000"},
		{"user_id", arena_printf(&arena, "%u", geteuid())},
		{"group_id", arena_printf(&arena, "%u", getegid())},
		{"max_read", arena_printf(&arena, "%d", SERVER_MOST_DATA)},
		{"context", label},
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].value &&
		    fsconfig(context, FSCONFIG_SET_STRING, options[i].key, options[i].value, 0) < 0)
			return -1;
	return fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
}

/* The context comes first, since it has the kernel load the module that brings the device. */
static int open_fuse(int *context, struct error *err)
{
	int device = -1;

	*context = fsopen("fuse", FSOPEN_CLOEXEC);
	if (*context >= 0)
		device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	return device < 0 ? fail_errno(err, "it needs FUSE (modprobe fuse) and /dev/fuse") : device;
}

int view_check(struct error *err)
{
	AUTO_CLOSE int context = -1;
	AUTO_CLOSE int device = open_fuse(&context, err);

	return device < 0 ? -1 : 0;
}

static int make_served(const struct view_request *request, struct error *err)
{
	AUTO_CLOSE int context = -1;
	AUTO_CLOSE int device = open_fuse(&context, err);
	AUTO_CLOSE int tree = -1;

	if (device < 0)
		return -1;
	if (configure(context, device, request->label) < 0 ||
	    (tree = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)) < 0)
		return fail_errno(err, "mount FUSE");
	return start_server(request, device, err) < 0 ? -1 : fd_take(&tree);
}

/* The engine mounts volumes in the view, which must not appear among the files themselves. */
static int make_bound(const struct view_request *request, struct error *err)
{
	enum { ALL = AT_EMPTY_PATH | AT_RECURSIVE };
	AUTO_CLOSE int tree =
		open_tree(request->files, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | ALL);
	struct mount_attr private = {.propagation = MS_PRIVATE};

	if (tree < 0 || mount_setattr(tree, "", ALL, &private, sizeof(private)) < 0)
		return fail_errno(err, "clone");
	return fd_take(&tree);
}

int view_mount(const struct view_request *request, struct error *err)
{
	AUTO_CLOSE int tree = (request->container ? make_served : make_bound)(request, err);

	if (tree >= 0 &&
	    move_mount(tree, "", AT_FDCWD, request->path, MOVE_MOUNT_F_EMPTY_PATH) == 0)
		return 0;
	if (tree >= 0)
		error_set_errno(err, "attach");
	return fail_context(err, "show the engine the container's files on %s", request->path);
}
