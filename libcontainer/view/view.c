#include "view/view.h"

#include <grp.h>
#include <linux/securebits.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "layer/engine.h"
#include "view/server.h"

/* What root needs to make any file with any owner. None of them leads out of a chroot. */
#define CAPABILITIES "cap_chown,cap_dac_override,cap_fowner,cap_fsetid,cap_setfcap=ep"

static int give_up_privilege(const struct view_request *request)
{
	const struct owner root = id_maps_apply(request->container, (struct owner){0, 0});
	cap_t kept = cap_from_text(CAPABILITIES);
	bool failed = !kept || fchdir(request->files) < 0 || chroot(".") < 0 ||
		      prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP | SECBIT_NOROOT) < 0 ||
		      (setgroups(0, NULL) < 0 && errno != EPERM) ||
		      setresgid(root.gid, root.gid, root.gid) < 0 ||
		      setresuid(root.uid, root.uid, root.uid) < 0 || cap_set_proc(kept) < 0 ||
		      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0;

	cap_free(kept);
	return failed ? -1 : 0;
}

/* Nothing of the caller's may stay open: an engine waits for the end of the runtime's output. */
static _Noreturn void run_server(const struct view_request *request, int device, int report)
{
	struct arena arena = {0};
	const struct id_maps none = {0};
	const struct id_maps *inward = request->is_remap ? request->container : &none;
	const struct id_maps outward = id_maps_invert(&arena, inward);
	struct error err;
	int code = 0;

	on_out_of_memory(NULL);
	if (setsid() < 0 || process_reset_signals(&err) < 0 || give_up_privilege(request) < 0 ||
	    fd_close_others(0, (int[]){device, report}, 2) < 0)
		code = errno;
	prctl(PR_SET_NAME, "redoubt-view");
	umask(0);
	socket_send(report, &code, sizeof(code), -1);
	close(report);
	if (!code)
		server_run(device, inward, &outward);
	_exit(code != 0);
}

static int start_server(const struct view_request *request, int device, struct error *err)
{
	int code = ESRCH;
	int sockets[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return fail_errno(err, "socketpair");
	pid = fork();
	if (pid == 0)
		run_server(request, device, sockets[1]);
	fd_close(&sockets[1]);
	if (pid < 0 || read(sockets[0], &code, sizeof(code)) < 0)
		code = errno;
	fd_close(&sockets[0]);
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

static int make_served(const struct view_request *request, struct error *err)
{
	/* This comes first, since it has the kernel load the module that brings the device. */
	AUTO_CLOSE int context = fsopen("fuse", FSOPEN_CLOEXEC);
	AUTO_CLOSE int device = context < 0 ? -1 : open("/dev/fuse", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int tree = -1;

	if (device < 0)
		return fail_errno(err, "it needs FUSE (modprobe fuse) and /dev/fuse");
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
