#include "image/hostile.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/process.h"
#include "base/procfs.h"
#include "copy/below.h"
#include "ids/user_namespace.h"

enum { LEAST_ENTRY_BYTES = 1024 };

int hostile_read(int root, const char *path, size_t limit, struct text *out, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int fd = inroot_open(root, path, O_PATH);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open %s", path);
	if (!S_ISREG(status.st_mode))
		return fail(err, "%s is not a regular file", path);
	fd_replace(&fd, open(arena_printf(&arena, "/proc/self/fd/%d", fd),
			     O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	if (fd < 0)
		return fail_errno(err, "open %s", path);
	return file_read_fd(fd, limit, out, err) < 0 ? fail_context(err, "%s", path) : 0;
}

/* What has gone meanwhile takes no room. NOLINTNEXTLINE(misc-no-recursion) */
static int64_t measure(int parent, const char *name, unsigned depth, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int dir = -1;
	struct strings names;
	struct stat status;
	int64_t bytes;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "stat %s", name);
	bytes = status.st_blocks * S_BLKSIZE;
	if (!S_ISDIR(status.st_mode))
		return MAX(bytes / (int64_t)MAX(status.st_nlink, 1), LEAST_ENTRY_BYTES);
	if (depth == HOSTILE_MAX_DEPTH)
		return fail_code(err, ENAMETOOLONG, "its directories are nested more than %d deep",
				 HOSTILE_MAX_DEPTH);
	dir = below_open(parent, name, O_PATH | O_DIRECTORY, err);
	if (dir < 0 || directory_list(&arena, dir, ".", &names, err) < 0)
		return err->code == ENOENT || err->code == ENOTDIR || err->code == ELOOP ? 0 : -1;
	FOR_EACH(entry, &names) {
		int64_t below = measure(dir, *entry, depth + 1, err);

		if (below < 0)
			return -1;
		bytes += below;
	}
	return bytes + LEAST_ENTRY_BYTES;
}

int64_t hostile_measure(const char *path, struct error *err)
{
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 ? fail_errno(err, "open %s", path) : measure(dir, ".", 0, err);
}

struct child_answer *child_answer_make(struct error *err)
{
	void *page = mmap(NULL, sizeof(struct child_answer), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (page != MAP_FAILED)
		return page;
	error_set_errno(err, "map memory");
	return NULL;
}

void child_answer_free(struct child_answer **answer)
{
	if (*answer)
		munmap(*answer, sizeof(**answer));
}

int child_follow_parent(int parent, struct error *err)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return fail_errno(err, "set the parent-death signal");
	return fd_has_input(parent) ? fail_code(err, ESRCH, "the parent has ended") : 0;
}

static int become_owner(const struct host *host, int parent, struct error *err)
{
	const struct id_maps maps = {
		.uids = {&(struct id_mapping){0, host->uid, 1}, 1},
		.gids = {&(struct id_mapping){0, host->gid, 1}, 1},
	};
	AUTO_CLOSE int proc = procfs_open(err);
	AUTO_CLOSE int users = proc < 0 ? -1 : user_namespace_make(host, proc, &maps, err);

	if (users < 0)
		return -1;
	if (setns(users, CLONE_NEWUSER) < 0)
		return fail_errno(err, "enter a user namespace");
	return child_follow_parent(parent, err);
}

int64_t hostile_as_owner(const struct host *host, int64_t (*function)(void *, struct error *),
			 void *argument, struct error *err)
{
	AUTO_ANSWER struct child_answer *answer = NULL;
	AUTO_CLOSE int self = -1;
	pid_t child;

	if (host->privileged)
		return function(argument, err);
	answer = child_answer_make(err);
	if (!answer)
		return -1;
	self = pidfd_open(getpid(), 0);
	child = self < 0 ? -1 : fork();
	if (child < 0)
		return fail_errno(err, "fork");
	if (child == 0) {
		on_out_of_memory(NULL);
		answer->value = become_owner(host, self, &answer->err) < 0
					? -1
					: function(argument, &answer->err);
		_exit(0);
	}
	if (process_reap(child) != 0)
		return fail_code(err, ECHILD, "a helper process was killed");
	*err = answer->err;
	return answer->value;
}
