#include "layer/beneath.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/host.h"
#include "base/process.h"
#include "base/socket.h"

/* By the table alone, since a view whose server has died answers nothing. */
static int count_covers(const struct covered_root *root, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct host host = {.arena = &arena};
	const struct mount_table *table = host_mounts(&host, err);
	const struct mount_entry *top = NULL;
	struct statx status;
	int covers = 0;

	if (!table)
		return -1;
	if (statx(AT_FDCWD, root->path, AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) < 0)
		return fail_errno(err, "stat %s", root->path);
	for (top = mount_table_find(table, status.stx_mnt_id);
	     top && top->device != root->device && text_equal(top->point, root->path); covers++)
		top = mount_table_find(table, top->parent_id);
	if (!top || top->device != root->device)
		return fail_code(err, ENOENT, "the engine has unmounted %s", root->path);
	return covers;
}

static int unmount_and_open(const char *path, int covers)
{
	while (covers-- > 0)
		if (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) < 0)
			return -1;
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int beneath_uncover(const struct covered_root *root, struct error *err)
{
	int covers = count_covers(root, err);
	int opened = covers < 0 ? -1 : unmount_and_open(root->path, covers);

	return opened < 0 && covers >= 0 ? fail_errno(err, "uncover %s", root->path) : opened;
}

/* Returns the errno. The clone outlives the namespace. */
static int send_from_own_namespace(const char *path, int covers, int socket)
{
	AUTO_CLOSE int opened = -1;
	AUTO_CLOSE int clone = -1;

	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_PRIVATE | MS_REC, NULL) < 0 ||
	    (opened = unmount_and_open(path, covers)) < 0 ||
	    (clone = open_tree(opened, "", OPEN_TREE_CLONE | AT_EMPTY_PATH | AT_RECURSIVE)) < 0 ||
	    socket_send(socket, "", 1, clone) < 0)
		return errno;
	return 0;
}

int beneath_open(const struct covered_root *root, struct error *err)
{
	int covers = count_covers(root, err);
	int opened = -1;
	int sockets[2];
	pid_t pid;
	char byte;

	if (covers <= 0)
		return covers < 0 ? -1 : beneath_uncover(root, err);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return fail_errno(err, "socketpair");
	pid = fork();
	if (pid == 0)
		_exit(send_from_own_namespace(root->path, covers, sockets[1]));
	fd_close(&sockets[1]);
	if (pid > 0) {
		socket_receive(sockets[0], &byte, 1, &opened);
		errno = process_exit_code(process_reap(pid));
	}
	fd_close(&sockets[0]);
	return opened < 0 ? fail_errno(err, "look beneath the view on %s", root->path) : opened;
}

int beneath_refresh(int overlay, struct error *err)
{
	AUTO_CLOSE int context = fspick(overlay, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
		return fail_errno(err, "refresh the engine's overlay");
	return 0;
}
