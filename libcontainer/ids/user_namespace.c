#include "ids/user_namespace.h"

#include <inttypes.h>
#include <linux/securebits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdalign.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "base/procfs.h"

static const char *format_map(struct arena *arena, const struct id_mappings *mappings)
{
	struct text out = {.arena = arena};

	FOR_EACH(mapping, mappings)
		text_printf(&out, "%" PRIu32 " %" PRIu32 " %" PRIu32 "\n", mapping->container_id,
			    mapping->host_id, mapping->size);
	return text_string(&out);
}

/* Runs the set-uid helper that checks a map against /etc/subuid or /etc/subgid. */
static int run_map_helper(struct arena *arena, const char *helper, pid_t pid, const char *map,
			  struct error *err)
{
	struct strings args =
		text_split(arena, arena_printf(arena, "%s %d %s", helper, pid, map), " \n");
	pid_t child;

	errno = posix_spawnp(&child, helper, NULL, NULL, (char *const *)args.items, environ);
	if (errno)
		return fail_errno(err, "mapping more than the caller's own id needs %s", helper);
	if (process_reap(child) != 0)
		return fail_code(err, EPERM, "%s refused the mappings", helper);
	return 0;
}

static int write_map(const struct host *host, int proc, pid_t pid, bool groups,
		     const struct id_mappings *mappings, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, "%d/%s", pid, groups ? "gid_map" : "uid_map");
	const char *map = format_map(&arena, mappings);
	bool own_id_only = mappings->count == 1 && mappings->items[0].size == 1 &&
			   mappings->items[0].host_id == (groups ? host->gid : host->uid);

	if (host->uid != 0 && !own_id_only)
		return run_map_helper(&arena, groups ? "newgidmap" : "newuidmap", pid, map, err);
	if (host->uid != 0 && groups &&
	    procfs_write(proc, arena_printf(&arena, "%d/setgroups", pid), "deny", err) < 0)
		return -1;
	return procfs_write(proc, path, map, err);
}

struct zombie_task {
	uid_t owner;
	int error;
};

/* It runs in our memory, so it makes only raw calls. */
__attribute__((no_sanitize("address", "undefined"))) static int unshare_and_end(void *argument)
{
	struct zombie_task *task = argument;
	bool failed = task->owner &&
		      (syscall(SYS_prctl, PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0) < 0 ||
		       syscall(SYS_setresuid, -1, task->owner, -1) < 0);

	task->error = failed || syscall(SYS_unshare, CLONE_NEWUSER) < 0 ? errno : 0;
	return 0;
}

/* Root can still map and open the namespace of a process that has ended and is not reaped. */
static pid_t spawn_zombie(uid_t owner)
{
	static alignas(16) char stack[4096];
	struct zombie_task task = {owner, EINTR};
	pid_t pid = clone(unshare_and_end, stack + sizeof(stack),
			  CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &task);

	if (pid < 0 || !task.error)
		return pid;
	process_reap(pid);
	errno = task.error;
	return -1;
}

static int wait_to_be_killed(void *parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == *(pid_t *)parent)
		for (;;)
			pause();
	return 1;
}

/* For anyone else, the process's files in /proc are theirs only while it lives. */
static pid_t spawn_sleeper(void)
{
	static alignas(16) char stack[65536];
	pid_t self = getpid();

	return clone(wait_to_be_killed, stack + sizeof(stack), CLONE_NEWUSER | SIGCHLD, &self);
}

static int map_and_open(const struct host *host, int proc, pid_t pid, const struct id_maps *maps,
			struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	int fd;

	if (write_map(host, proc, pid, false, &maps->uids, err) < 0 ||
	    write_map(host, proc, pid, true, &maps->gids, err) < 0)
		return fail_context(err, "map the user namespace's ids");
	fd = openat(proc, arena_printf(&arena, "%d/ns/user", pid), O_RDONLY | O_CLOEXEC);
	return fd < 0 ? fail_errno(err, "open the user namespace") : fd;
}

int user_namespace_make(const struct host *host, int proc, const struct id_maps *maps,
			struct error *err)
{
	return user_namespace_make_for(host, proc, maps, 0, err);
}

int user_namespace_make_for(const struct host *host, int proc, const struct id_maps *maps,
			    uid_t owner, struct error *err)
{
	pid_t pid = host->privileged ? spawn_zombie(owner) : spawn_sleeper();
	int fd;

	if (pid < 0)
		return fail_errno(err, "make a user namespace");
	fd = map_and_open(host, proc, pid, maps, err);
	if (host->privileged || kill(pid, SIGKILL) == 0)
		process_reap(pid);
	return fd;
}

static int read_map(struct arena *arena, int proc, pid_t pid, const char *name,
		    struct id_mappings *mappings, struct error *err)
{
	const char *path = arena_printf(arena, "%d/%s", pid, name);
	AUTO_CLOSE int fd = procfs_open_file(proc, path, O_RDONLY);
	struct text text = {.arena = arena};
	struct strings words;

	if (fd < 0)
		return fail_errno(err, "open /proc/%s", path);
	if (file_read_fd(fd, 64 * KIB, &text, err) < 0)
		return fail_context(err, "/proc/%s", path);
	words = text_split(arena, text_string(&text), " \n");
	for (size_t i = 0; i + 2 < words.count; i += 3) {
		struct id_mapping *mapping = list_add(arena, mappings);

		if (!parse_u32(words.items[i], &mapping->container_id) ||
		    !parse_u32(words.items[i + 1], &mapping->host_id) ||
		    !parse_u32(words.items[i + 2], &mapping->size))
			return fail(err, "/proc/%s is malformed", path);
	}
	return 0;
}

int user_namespace_read_maps(struct arena *arena, int proc, pid_t pid, struct id_maps *maps,
			     struct error *err)
{
	struct id_maps found = {0};

	if (read_map(arena, proc, pid, "uid_map", &found.uids, err) < 0 ||
	    read_map(arena, proc, pid, "gid_map", &found.gids, err) < 0)
		return -1;
	*maps = found;
	return 0;
}
