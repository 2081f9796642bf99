#include "workspace/owner_rights.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/procfs.h"
#include "copy/copy.h"
#include "ids/user_namespace.h"

struct outcome {
	int result;
	struct error err;
	char context[];
};

static int become_own_root(const struct host *host, struct error *err)
{
	const struct id_maps maps = {{&(struct id_mapping){0, host->uid, 1}, 1},
				     {&(struct id_mapping){0, host->gid, 1}, 1}};
	AUTO_CLOSE int proc = procfs_open(err);
	AUTO_CLOSE int namespace = proc < 0 ? -1 : user_namespace_make(host, proc, &maps, err);

	if (namespace < 0)
		return -1;
	if (setns(namespace, CLONE_NEWUSER) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return fail_errno(err, "enter a user namespace");
	return 0;
}

int with_owner_rights(const struct host *host, owners_work *work, void *context, size_t size,
		      struct error *err)
{
	struct outcome *outcome;
	int result;
	pid_t pid;

	if (host->uid == 0)
		return work(context, err);
	outcome = mmap(NULL, sizeof(*outcome) + size, PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (outcome == MAP_FAILED)
		return fail_errno(err, "mmap");
	outcome->result =
		fail_code(&outcome->err, ECHILD, "the process that handles the files was killed");
	pid = fork();
	if (pid == 0) {
		result = become_own_root(host, &outcome->err) < 0 ? -1
								  : work(context, &outcome->err);
		memcpy(outcome->context, context, size);
		outcome->result = result;
		_exit(0);
	}
	if (pid < 0 || process_reap(pid) < 0)
		outcome->result = fail_errno(&outcome->err, "fork");
	result = outcome->result;
	if (result < 0)
		*err = outcome->err;
	else
		memcpy(context, outcome->context, size);
	munmap(outcome, sizeof(*outcome) + size);
	return result;
}

struct removal {
	int dir;
	const char *name;
};

static int remove_tree(void *context, struct error *err)
{
	const struct removal *removal = context;

	return copy_remove(removal->dir, removal->name, err);
}

int owner_remove(const struct host *host, int dir, const char *name, struct error *err)
{
	if (copy_remove(dir, name, err) == 0)
		return 0;
	if (host->uid == 0 || (err->code != EACCES && err->code != EPERM))
		return -1;
	return with_owner_rights(host, remove_tree, &(struct removal){dir, name}, 0, err);
}
