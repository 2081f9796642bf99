/*
 * One request of the kernel's, while it is answered. An operation returns the size of the reply
 * that it has written, or -1 with errno.
 *
 * Operations go by path. The container may swap any name meanwhile, but the process's root is the
 * container's files, so no path leads anywhere else. That mount is nodev, and no open may wait.
 */
#pragma once

#include <linux/fuse.h>

#include "ids/maps.h"
#include "view/nodes.h"

struct view_call {
	const struct id_maps *inward, *outward; /* from the engine's ids to the files', and back */
	dev_t device;				/* of the root */
	struct node *node;
	char path[PATH_MAX]; /* of the entry `name` if the request has one, else of the node */
	void *request;	     /* the operation's structure */
	const char *name;    /* the first string after it */
	char *rest;	     /* what follows both */
	void *reply;	     /* room for SERVER_MOST_DATA */
};

typedef ssize_t view_operation(struct view_call *call);

/* names.c: the entries of directories. */
view_operation view_look_up, view_make_node, view_make_directory, view_make_symbolic_link,
	view_make_hard_link, view_create, view_unlink, view_remove_directory, view_rename;

/* status.c: what a file has beside its data. */
view_operation view_get_status, view_set_status, view_read_link, view_get_usage, view_get_attribute,
	view_set_attribute, view_list_attributes, view_remove_attribute;
struct fuse_attr view_describe(const struct view_call *call, const struct stat *status);

/* contents.c: open files and directories. Their handles are our descriptors. */
view_operation view_open, view_read, view_write, view_sync, view_read_directory, view_release;
int view_open_file(const char *path, uint32_t flags, mode_t mode, struct fuse_open_out *reply);
