#include "cgroup/members.h"

#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/descendants.h"
#include "cgroup/freezer.h"

#define BATCH 256 /* pidfds that are open at once */

static int compare_ids(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a;
	uint32_t right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

struct listing {
	struct arena *arena;
	LIST_OF(uint32_t);
};

static int add_processes(int dir, void *data, struct error *err)
{
	struct listing *pids = data;
	AUTO_FREE struct arena scratch = {0};
	struct text text = {.arena = &scratch};
	struct strings lines;

	/* A threaded cgroup lists none: its processes are in its parent's list. */
	if (file_read(dir, "cgroup.procs", 64 * MIB, &text, err) < 0)
		return err->code == EOPNOTSUPP ? 0 : -1;
	lines = text_split(&scratch, text_string(&text), "\n");
	FOR_EACH(line, &lines) {
		uint32_t pid;

		/* 0 stands for a process outside our pid namespace. */
		if (parse_u32(*line, &pid) && pid)
			*list_add(pids->arena, pids) = pid;
	}
	return 0;
}

int members_list(struct arena *arena, const char *directory, struct ids *pids, struct error *err)
{
	struct listing found = {arena};
	size_t kept = 0;

	if (descendants_visit(directory, add_processes, &found, err) < 0)
		return -1;
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), compare_ids);
	FOR_EACH(pid, &found)
		if (!kept || found.items[kept - 1] != *pid)
			found.items[kept++] = *pid;
	*pids = (struct ids){.items = found.items, .count = kept};
	return 0;
}

struct batch {
	const uint32_t *pids;
	int pidfds[BATCH];
	size_t count;
};

static void batch_close(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		fd_close(&batch->pidfds[i]);
}

/* A pidfd is a member's only if its number is still listed after it was opened. */
static int batch_open(struct batch *batch, size_t count, const char *directory, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct ids listed;

	while (batch->count < count) {
		int pidfd = pidfd_open((pid_t)batch->pids[batch->count], 0);

		if (pidfd < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
			return fail_errno(err, "open process %u", batch->pids[batch->count]);
		batch->pidfds[batch->count++] = pidfd;
	}
	if (members_list(&arena, directory, &listed, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (!listed.count || !bsearch(&batch->pids[i], listed.items, listed.count,
					      sizeof(*listed.items), compare_ids))
			fd_close(&batch->pidfds[i]);
	return 0;
}

static int batch_signal(const struct batch *batch, int signal, uint64_t deadline, struct error *err)
{
	for (size_t i = 0; i < batch->count; i++)
		if (batch->pidfds[i] >= 0 &&
		    pidfd_send_signal(batch->pidfds[i], signal, NULL, 0) < 0 && errno != ESRCH)
			return fail_errno(err, "signal process %u", batch->pids[i]);
	for (size_t i = 0; deadline && i < batch->count; i++)
		if (batch->pidfds[i] >= 0 && process_await_end(batch->pidfds[i], deadline) <= 0)
			return fail_code(err, ETIMEDOUT, "process %u does not end", batch->pids[i]);
	return 0;
}

int members_signal(const char *directory, int signal, uint64_t deadline, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct ids pids;

	if (members_list(&arena, directory, &pids, err) < 0)
		return -1;
	for (size_t done = 0; done < pids.count; done += BATCH) {
		__attribute__((cleanup(batch_close))) struct batch batch = {pids.items + done};
		size_t left = pids.count - done;

		if (batch_open(&batch, left < BATCH ? left : BATCH, directory, err) < 0 ||
		    batch_signal(&batch, signal, deadline, err) < 0)
			return -1;
	}
	return (int)pids.count;
}

/* Frozen, the processes cannot fork ahead of the list. A failure to freeze stops nothing. */
static int signal_while_frozen(const struct cgroup *cgroup, int signal, struct error *err)
{
	struct error ignored;
	bool froze = freezer_is_frozen(cgroup, &ignored) == 0 &&
		     freezer_set(cgroup, true, &ignored) == 0;
	int result = members_signal(cgroup_main_directory(cgroup)->path, signal, 0, err);

	if (froze && freezer_set(cgroup, false, result < 0 ? &ignored : err) < 0)
		return -1;
	return result < 0 ? -1 : 0;
}

int members_kill(const struct cgroup *cgroup, struct error *err)
{
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);

	if ((!unified || host_pretends_to_lack("cgroup.kill") ||
	     control_write(unified->path, "cgroup.kill", "1", err) < 0) &&
	    signal_while_frozen(cgroup, SIGKILL, err) < 0)
		return -1;
	return freezer_thaw_all(cgroup, err);
}

int cgroup_signal(const struct cgroup *cgroup, int signal, struct error *err)
{
	int claim = claim_check(cgroup, err);

	if (!cgroup_is_owned(cgroup))
		return fail_code(err, EOPNOTSUPP, "the container has no cgroup of its own");
	if (claim != CLAIM_OURS)
		return claim < 0 ? -1 : 0;
	return signal == SIGKILL ? members_kill(cgroup, err)
				 : signal_while_frozen(cgroup, signal, err);
}

int cgroup_processes(struct arena *arena, const struct cgroup *cgroup, struct ids *pids,
		     struct error *err)
{
	int claim = claim_check(cgroup, err);

	if (!cgroup_is_owned(cgroup))
		return fail_code(err, EOPNOTSUPP, "the container has no cgroup of its own");
	if (claim == CLAIM_OURS)
		return members_list(arena, cgroup_main_directory(cgroup)->path, pids, err);
	*pids = (struct ids){0};
	return claim < 0 ? -1 : 0;
}
