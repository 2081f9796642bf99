/* Resource limits, and the other attributes that bound a process. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/procfs.h"
#include "confine/confinement.h"
#include "confine/scheduling.h"

static int fail_limit(int type, struct error *err)
{
	return fail_errno(err, "error setting rlimit %s", named_value_name(rlimit_names, type));
}

/* Only the host's root may raise a hard limit, and lowering one now could starve the set-up. */
static int raise_hard_limits(const struct resource_limits *limits, struct error *err)
{
	FOR_EACH(limit, limits) {
		struct rlimit now;

		if (getrlimit(limit->type, &now) < 0)
			return fail_limit(limit->type, err);
		if (limit->hard > now.rlim_max &&
		    setrlimit(limit->type, &(struct rlimit){now.rlim_cur, limit->hard}) < 0)
			return fail_limit(limit->type, err);
	}
	return 0;
}

int confine_raise(const struct confinement *confinement, int proc, struct error *err)
{
	const struct process *process = confinement->request.process;
	char score[24];

	if (process->oom_score_adj.set) {
		snprintf(score, sizeof(score), "%d", (int)process->oom_score_adj.value);
		if (procfs_write(proc, "thread-self/oom_score_adj", score, err) < 0)
			return fail_context(err, "set oomScoreAdj to %s", score);
	}
	if (raise_hard_limits(&process->rlimits, err) < 0)
		return -1;
	return scheduling_set_initial_affinity(&confinement->request, err);
}

int confine_limit(const struct confinement *confinement, struct error *err)
{
	const struct process *process = confinement->request.process;
	bool names_open_files = false;

	FOR_EACH(limit, &process->rlimits) {
		if (setrlimit(limit->type, &(struct rlimit){limit->soft, limit->hard}) < 0)
			return fail_limit(limit->type, err);
		names_open_files |= limit->type == RLIMIT_NOFILE;
	}
	if (!names_open_files && setrlimit(RLIMIT_NOFILE, &confinement->open_files) < 0)
		return fail_limit(RLIMIT_NOFILE, err);
	umask(process->user.umask.set ? process->user.umask.value : 0022);
	if (process->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
		return fail_errno(err, "set no_new_privs");
	return 0;
}
