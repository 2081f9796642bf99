/* The entries of directories. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "view/call.h"

/*
 * No answer is cached but that a name is a directory, which saves a request for each level of each
 * path. That is safe: whatever is asked of it next is looked up afresh here.
 */
#define DIRECTORY_VALIDITY (100 * NS_PER_MS)

ssize_t view_look_up(struct view_call *call)
{
	struct fuse_entry_out *reply = call->reply;
	struct stat status;
	struct node *node;

	if (lstat(call->path, &status) < 0)
		return -1;
	node = node_look_up(call->node, call->name);
	node->kind = status.st_mode & S_IFMT;
	*reply = (struct fuse_entry_out){
		.nodeid = node_number(node),
		.entry_valid_nsec = S_ISDIR(status.st_mode) ? DIRECTORY_VALIDITY : 0,
		.attr = view_describe(call, &status),
	};
	return sizeof(*reply);
}

ssize_t view_make_node(struct view_call *call)
{
	const struct fuse_mknod_in *request = call->request;

	return mknod(call->path, request->mode, request->rdev) < 0 ? -1 : view_look_up(call);
}

ssize_t view_make_directory(struct view_call *call)
{
	const struct fuse_mkdir_in *request = call->request;

	return mkdir(call->path, request->mode) < 0 ? -1 : view_look_up(call);
}

ssize_t view_make_symbolic_link(struct view_call *call)
{
	return symlink(call->rest, call->path) < 0 ? -1 : view_look_up(call);
}

ssize_t view_make_hard_link(struct view_call *call)
{
	const struct fuse_link_in *request = call->request;
	char old[PATH_MAX];

	if (!node_path(node_from_number(request->oldnodeid), NULL, old) ||
	    link(old, call->path) < 0)
		return -1;
	return view_look_up(call);
}

ssize_t view_create(struct view_call *call)
{
	const struct fuse_create_in *request = call->request;
	struct fuse_open_out *opened = (void *)((struct fuse_entry_out *)call->reply + 1);

	if (view_open_file(call->path, request->flags | O_CREAT, request->mode, opened) < 0)
		return -1;
	if (view_look_up(call) < 0) {
		close((int)opened->fh);
		return -1;
	}
	return sizeof(struct fuse_entry_out) + sizeof(*opened);
}

ssize_t view_unlink(struct view_call *call)
{
	if (unlink(call->path) < 0)
		return -1;
	node_remove(call->node, call->name);
	return 0;
}

ssize_t view_remove_directory(struct view_call *call)
{
	if (rmdir(call->path) < 0)
		return -1;
	node_remove(call->node, call->name);
	return 0;
}

ssize_t view_rename(struct view_call *call)
{
	struct node *target = node_from_number(((struct fuse_rename_in *)call->request)->newdir);
	char path[PATH_MAX];

	if (!node_path(target, call->rest, path) || rename(call->path, path) < 0)
		return -1;
	node_rename(call->node, call->name, target, call->rest);
	return 0;
}
