/* Looking at the namespaces that a config joins by path. */
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "base/socket.h"
#include "policy/facts.h"

/* The kernel numbers its initial namespaces from here up, and all others from 0xF0000000. */
#define FIRST_INITIAL_INODE 0xEFFFFFF8U
#define LAST_INITIAL_INODE 0xEFFFFFFFU

/* 1 where `path` leads to that file, else 0. */
static int leads_to(const char *path, const struct stat *file, struct error *err)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return is_unreachable(errno) ? 0 : fail_errno(err, "stat %s", path);
	return status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

/* The host's are the kernel's first ones, the caller's own, and those of its init. */
static int is_hosts_namespace(struct arena *arena, int type, const struct stat *file,
			      struct error *err)
{
	const char *name = type == CLONE_NEWNS	  ? "mnt"
			   : type == CLONE_NEWNET ? "net"
						  : named_value_name(namespace_names, type);
	int same;

	if (file->st_ino >= FIRST_INITIAL_INODE && file->st_ino <= LAST_INITIAL_INODE)
		return 1;
	same = leads_to(arena_printf(arena, "/proc/self/ns/%s", name), file, err);
	return same ? same : leads_to(arena_printf(arena, "/proc/1/ns/%s", name), file, err);
}

/* Enters the namespace, sends its own directory of /proc, and stays until that has been read. */
static _Noreturn void visit_user_namespace(int user_namespace, int socket)
{
	int self = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	char byte = 0;

	if (self < 0 || setns(user_namespace, CLONE_NEWUSER) < 0 ||
	    socket_send(socket, &byte, 1, self) < 0)
		_exit(1);
	_exit(read(socket, &byte, 1) < 0);
}

static int read_maps(struct arena *arena, int socket, bool *maps_host_root, struct error *err)
{
	struct text maps = {.arena = arena};
	AUTO_CLOSE int visitor = -1;
	struct strings numbers;
	char byte;

	if (socket_receive(socket, &byte, 1, &visitor) != 1 || visitor < 0)
		return fail(err, "it cannot be entered as a user namespace");
	if (file_read(visitor, "uid_map", MIB, &maps, err) < 0 ||
	    file_read(visitor, "gid_map", MIB, &maps, err) < 0)
		return -1;
	numbers = text_split(arena, text_string(&maps), " \n");
	*maps_host_root = numbers.count == 0; /* they can still be written */
	for (size_t i = 1; i < numbers.count; i += 3)
		*maps_host_root |= text_equal(numbers.items[i], "0");
	return 0;
}

/* Only a process inside a user namespace shows its maps, whatever the config claims of them. */
static int inspect_user_namespace(struct arena *arena, int user_namespace, bool *maps_host_root,
				  struct error *err)
{
	int sockets[2];
	pid_t visitor;
	int result;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return fail_errno(err, "socketpair");
	visitor = fork();
	if (visitor == 0) {
		fd_close(&sockets[0]);
		visit_user_namespace(user_namespace, sockets[1]);
	}
	fd_close(&sockets[1]);
	result = visitor < 0 ? fail_errno(err, "fork")
			     : read_maps(arena, sockets[0], maps_host_root, err);
	fd_close(&sockets[0]);
	if (visitor > 0)
		process_reap(visitor);
	return result;
}

/* Not the kernel's empty range, nor the shifted one that we set for an earlier member of the pod.
 */
static bool is_chosen_range(struct arena *arena, const char *text)
{
	struct strings ends = text_split(arena, text, " \t\n");
	uint32_t low, high;

	return ends.count == 2 && parse_u32(ends.items[0], &low) &&
	       parse_u32(ends.items[1], &high) && low <= high &&
	       !(low > 0 && high - low == UINT16_MAX);
}

/* /proc/sys/net shows the namespace of whoever opens it. */
static int inspect_network(struct arena *arena, int network, struct namespace_facts *facts,
			   struct error *err)
{
	AUTO_CLOSE int own = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	struct text port = {.arena = arena};
	struct text groups = {.arena = arena};
	bool failed;

	if (own < 0 || setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "enter it");
	failed = file_read(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", KIB, &port,
			   err) < 0 ||
		 file_read(AT_FDCWD, "/proc/sys/net/ipv4/ping_group_range", KIB, &groups, err) < 0;
	if (setns(own, CLONE_NEWNET) < 0)
		return fail_errno(err, "leave it");
	facts->has_port_setting = !text_equal(text_string(&port), "1024\n");
	facts->has_ping_setting = is_chosen_range(arena, text_string(&groups));
	return failed ? -1 : 0;
}

static int gather_namespace(struct arena *arena, const struct namespace_entry *entry,
			    bool looks_inside, struct namespace_facts *facts, struct error *err)
{
	AUTO_CLOSE int fd = open(entry->path, O_PATH | O_CLOEXEC);
	struct stat status;
	int is_hosts;

	facts->identity.known = true; /* and equal to no file, if there is none now */
	if (fd < 0)
		return is_unreachable(errno) ? 0 : fail_errno(err, "open");
	if (fstat(fd, &status) < 0)
		return fail_errno(err, "stat");
	facts->identity = (struct file_identity){true, status.st_dev, status.st_ino};
	is_hosts = is_hosts_namespace(arena, entry->type, &status, err);
	if (is_hosts < 0)
		return -1;
	facts->is_hosts = facts->maps_host_root = is_hosts;
	if (!looks_inside || is_hosts)
		return 0;
	if (!S_ISREG(status.st_mode))
		return fail(err, "it is no namespace");
	fd_replace(&fd, open(arena_printf(arena, "/proc/self/fd/%d", fd), O_RDONLY | O_CLOEXEC));
	if (fd < 0)
		return fail_errno(err, "open");
	return entry->type == CLONE_NEWUSER
		       ? inspect_user_namespace(arena, fd, &facts->maps_host_root, err)
		       : inspect_network(arena, fd, facts, err);
}

/* A pod without a pause container pins its namespaces by path, and its engine sets their sysctls.
 */
static bool is_pinned_network(const struct spec *spec, const struct namespace_entry *entry)
{
	const struct namespace_entry *ipc = spec_namespace(spec, CLONE_NEWIPC);

	return entry->type == CLONE_NEWNET && !text_after(entry->path, "/proc/") && ipc &&
	       ipc->path;
}

int gather_joined_namespaces(struct arena *arena, const struct policy *policy,
			     const struct spec *spec, struct host_facts *facts, struct error *err)
{
	FOR_EACH(entry, &spec->platform.namespaces) {
		ptrdiff_t index = entry - spec->platform.namespaces.items;

		if (entry->path && gather_namespace(arena, entry,
						    policy->remap && facts->privileged &&
							    (entry->type == CLONE_NEWUSER ||
							     is_pinned_network(spec, entry)),
						    &facts->namespaces[index], err) < 0)
			return fail_context(err, "linux.namespaces[%td]: \"%s\"", index,
					    entry->path);
	}
	return 0;
}
