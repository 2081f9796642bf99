#include "view/server.h"

#include <sys/param.h>
#include <unistd.h>

#include "view/call.h"

/* That of Linux 5.2. Later ones add only what a server must ask for. */
#define PROTOCOL_MINOR 31

/* The size of fuse_setxattr_in in that version. */
#define SET_ATTRIBUTE_SIZE (2 * sizeof(uint32_t))

static ssize_t greet(struct view_call *call)
{
	*(struct fuse_init_out *)call->reply = (struct fuse_init_out){
		.major = FUSE_KERNEL_VERSION,
		.minor = PROTOCOL_MINOR,
		.flags = FUSE_BIG_WRITES | FUSE_ATOMIC_O_TRUNC,
		.max_write = SERVER_MOST_DATA,
	};
	return sizeof(struct fuse_init_out);
}

static ssize_t forget(struct view_call *call)
{
	node_forget(call->node, ((struct fuse_forget_in *)call->request)->nlookup);
	return 0;
}

static ssize_t forget_many(struct view_call *call)
{
	const struct fuse_batch_forget_in *request = call->request;
	const struct fuse_forget_one *nodes = (const void *)call->rest;

	for (uint32_t i = 0; i < request->count; i++)
		node_forget(node_from_number(nodes[i].nodeid), nodes[i].nlookup);
	return 0;
}

enum subject { OF_NOTHING, OF_NODE, OF_ENTRY };

/* What is not here gets ENOSYS, after which the kernel does without it. */
static const struct operation {
	view_operation *run;
	enum subject subject;
	unsigned request_size;
	bool is_unanswered;
} operations[] = {
	[FUSE_INIT] = {greet},
	[FUSE_FORGET] = {forget, .is_unanswered = true},
	[FUSE_BATCH_FORGET] = {forget_many, OF_NOTHING, sizeof(struct fuse_batch_forget_in), true},

	[FUSE_LOOKUP] = {view_look_up, OF_ENTRY},
	[FUSE_MKNOD] = {view_make_node, OF_ENTRY, sizeof(struct fuse_mknod_in)},
	[FUSE_MKDIR] = {view_make_directory, OF_ENTRY, sizeof(struct fuse_mkdir_in)},
	[FUSE_SYMLINK] = {view_make_symbolic_link, OF_ENTRY},
	[FUSE_LINK] = {view_make_hard_link, OF_ENTRY, sizeof(struct fuse_link_in)},
	[FUSE_CREATE] = {view_create, OF_ENTRY, sizeof(struct fuse_create_in)},
	[FUSE_UNLINK] = {view_unlink, OF_ENTRY},
	[FUSE_RMDIR] = {view_remove_directory, OF_ENTRY},
	[FUSE_RENAME] = {view_rename, OF_ENTRY, sizeof(struct fuse_rename_in)},

	[FUSE_GETATTR] = {view_get_status, OF_NODE},
	[FUSE_SETATTR] = {view_set_status, OF_NODE},
	[FUSE_READLINK] = {view_read_link, OF_NODE},
	[FUSE_STATFS] = {view_get_usage},
	[FUSE_GETXATTR] = {view_get_attribute, OF_NODE, sizeof(struct fuse_getxattr_in)},
	[FUSE_SETXATTR] = {view_set_attribute, OF_NODE, SET_ATTRIBUTE_SIZE},
	[FUSE_LISTXATTR] = {view_list_attributes, OF_NODE},
	[FUSE_REMOVEXATTR] = {view_remove_attribute, OF_NODE},

	[FUSE_OPEN] = {view_open, OF_NODE},
	[FUSE_OPENDIR] = {view_open, OF_NODE},
	[FUSE_READ] = {view_read},
	[FUSE_WRITE] = {view_write, OF_NOTHING, sizeof(struct fuse_write_in)},
	[FUSE_FSYNC] = {view_sync},
	[FUSE_READDIR] = {view_read_directory},
	[FUSE_RELEASE] = {view_release},
	[FUSE_RELEASEDIR] = {view_release},
};

/* Untouched until an engine looks, so they cost an idle server no memory. */
static struct {
	struct fuse_in_header header;
	char body[SERVER_MOST_DATA + FUSE_MIN_READ_BUFFER];
} request;

static struct {
	struct fuse_out_header header;
	char body[SERVER_MOST_DATA];
} reply;

static ssize_t run(const struct operation *operation, struct view_call *call)
{
	if (!operation->run) {
		errno = ENOSYS;
		return -1;
	}
	call->node = node_from_number(request.header.nodeid);
	call->request = request.body;
	call->rest = request.body + operation->request_size;
	call->name = operation->subject == OF_ENTRY ? call->rest : NULL;
	if (call->name)
		call->rest += strlen(call->name) + 1;
	if (operation->subject != OF_NOTHING && !node_path(call->node, call->name, call->path))
		return -1;
	return operation->run(call);
}

void server_run(int device, const struct id_maps *inward, const struct id_maps *outward)
{
	struct view_call call = {.inward = inward, .outward = outward, .reply = reply.body};
	struct stat root;

	if (stat("/", &root) < 0)
		return;
	call.device = root.st_dev;

	/* ENOENT is for a request that was interrupted, on either call. */
	for (;;) {
		const struct operation *operation = operations;
		ssize_t size = read(device, &request, sizeof(request));

		if (size < 0 && (errno == EINTR || errno == ENOENT))
			continue;
		if (size < 0)
			return;
		if (request.header.opcode < ARRAY_SIZE(operations))
			operation += request.header.opcode;
		size = run(operation, &call);
		reply.header = (struct fuse_out_header){
			.len = (uint32_t)(sizeof(reply.header) + (size_t)MAX(size, 0)),
			.error = size < 0 ? -errno : 0,
			.unique = request.header.unique,
		};
		if (!operation->is_unanswered && write(device, &reply, reply.header.len) < 0 &&
		    errno != ENOENT)
			return;
	}
}
