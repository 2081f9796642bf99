/* Looking at the host: its namespaces and AppArmor. */
#include "policy/facts.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "base/socket.h"

/* The kernel numbers its initial namespaces from here up, and all others from 0xF0000000. */
#define FIRST_INITIAL_INODE 0xEFFFFFF8U
#define LAST_INITIAL_INODE 0xEFFFFFFFU

bool is_unreachable(int code)
{
	return code == ENOENT || code == ENOTDIR || code == EACCES || code == ELOOP;
}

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

static int gather_namespace(struct arena *arena, const struct namespace_entry *entry,
			    bool needs_maps, struct namespace_facts *facts, struct error *err)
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
	if (entry->type != CLONE_NEWUSER || !needs_maps || is_hosts)
		return 0;
	if (!S_ISREG(status.st_mode))
		return fail(err, "it is no namespace");
	fd_replace(&fd, open(arena_printf(arena, "/proc/self/fd/%d", fd), O_RDONLY | O_CLOEXEC));
	if (fd < 0)
		return fail_errno(err, "open");
	return inspect_user_namespace(arena, fd, &facts->maps_host_root, err);
}

static int gather_namespaces(struct arena *arena, const struct policy *policy,
			     const struct spec *spec, struct host_facts *facts, struct error *err)
{
	FOR_EACH(entry, &spec->platform.namespaces) {
		ptrdiff_t index = entry - spec->platform.namespaces.items;

		if (entry->path &&
		    gather_namespace(arena, entry, policy->remap && facts->privileged,
				     &facts->namespaces[index], err) < 0)
			return fail_context(err, "linux.namespaces[%td]: \"%s\"", index,
					    entry->path);
	}
	return 0;
}

static int gather_rootfs(const struct spec *spec, struct host_facts *facts, struct error *err)
{
	struct stat root;
	int same;

	if (stat("/", &root) < 0)
		return fail_errno(err, "stat /");
	same = leads_to(spec->root.path, &root, err);
	facts->rootfs_is_hosts = same > 0;
	return same < 0 ? -1 : 0;
}

static int can_use(const char *path, int mode, struct error *err)
{
	if (access(path, mode) == 0)
		return 1;
	return is_unreachable(errno) || errno == EROFS ? 0 : fail_errno(err, "access %s", path);
}

/* Distributions turn AppArmor on in the kernel even where its tools are not installed. */
static int gather_apparmor(struct host_facts *facts, struct error *err)
{
	int usable = can_use("/sys/kernel/security/apparmor/.replace", W_OK, err);

	if (usable > 0) {
		usable = can_use("/usr/sbin/apparmor_parser", X_OK, err);
		usable = usable ? usable : can_use("/sbin/apparmor_parser", X_OK, err);
	}
	facts->apparmor = usable > 0;
	return usable < 0 ? -1 : 0;
}

struct host_facts *facts_gather(struct arena *arena, struct host *host,
				const struct runtime_paths *paths, const struct policy *policy,
				const struct spec *spec, struct error *err)
{
	struct host_facts *facts = arena_new(arena, struct host_facts);

	facts->privileged = host->privileged;
	facts->initial_user_namespace = host->initial_user_namespace;
	facts->namespaces =
		arena_array(arena, spec->platform.namespaces.count + 1, sizeof(*facts->namespaces));
	if (policy->apparmor && host->privileged && gather_apparmor(facts, err) < 0)
		return NULL;
	if ((policy->namespaces.restricted || policy->remap) &&
	    gather_namespaces(arena, policy, spec, facts, err) < 0)
		return NULL;
	if (policy->mounts.restricted &&
	    (gather_rootfs(spec, facts, err) < 0 ||
	     gather_sources(host, arena, paths->state_root, spec, facts, err) < 0))
		return NULL;
	return facts;
}
