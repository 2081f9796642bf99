/* An execution in a workspace: another process of its container, in a sub-cgroup of its own. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/log.h"
#include "base/number.h"
#include "base/path.h"
#include "base/process.h"
#include "cgroup/subgroup.h"
#include "cgroup/usage.h"
#include "container/audit.h"
#include "launch/backend.h"
#include "sandbox/execution_state.h"
#include "sandbox/job_config.h"
#include "workspace/entering.h"
#include "workspace/roster.h"
#include "workspace/steward.h"

/* The steward's deadline comes this much later than the watcher's, which leaves out the launch. */
#define STEWARDS_DELAY NS_PER_SECOND

#define MOST_STACK_BYTES (256 * MIB) /* each thread's is as large */

/* As on ext4. A tmpfs takes a larger file of holes, which could then not be put away. */
#define MOST_FILE_BYTES (16384 * GIB - 4096)

struct guest {
	struct execution execution; /* first */
	struct workspace *workspace;
	const char *name; /* NULL unless it is on the roster */
	struct cgroup subgroup;
	struct process *process;
	struct workload program;
	struct audit_details audit;
	struct tally tally;
	int denials; /* where the keeper counts them */
	uint64_t stewards_deadline;
	uint64_t pids_denied_before;
};

static struct guest *guest_of(struct execution *execution)
{
	return (struct guest *)execution;
}

static int kill_guest(struct execution *execution, struct error *err)
{
	return subgroup_kill(execution->cgroup, err);
}

/* Since Linux 6.11, a fork that is refused counts where the limit is. */
static int reap_guest(struct execution *execution, struct error *err)
{
	struct guest *guest = guest_of(execution);
	const struct cgroup *whole = &execution->container->summary.cgroup;
	int status = workload_wait(&guest->program);
	struct error slow;

	if (status < 0)
		return fail_errno(err, "wait for the program");
	execution->result.wait_status = status;
	guest->tally.timed_out =
		status == W_EXITCODE(0, SIGKILL) && clock_now() >= guest->stewards_deadline;
	if (execution->killed)
		subgroup_await_vacancy(execution->cgroup, deadline_after(5 * NS_PER_SECOND), &slow);
	if (pread(guest->denials, &guest->tally.denials, sizeof(guest->tally.denials), 0) < 0)
		return fail_errno(err, "read the denied calls");
	execution->tally = &guest->tally;
	execution->ran_into_pids =
		status && cgroup_read_pids_denied(whole) > guest->pids_denied_before;
	return 0;
}

static void leave_roster(struct guest *guest)
{
	if (!guest->name)
		return;
	roster_leave(guest->workspace, guest->name);
	steward_tell(guest->workspace, NEWS_OF_USE, -1);
	guest->name = NULL;
}

static void conclude_guest(struct execution *execution)
{
	struct guest *guest = guest_of(execution);
	const struct job_result *result = &execution->result;
	struct error err;

	guest->audit.verdict = verdict_name(result->verdict);
	guest->audit.usage = &result->usage;
	if (container_audit_exec_end(execution->container, guest->process,
				     (struct optional_u32){(uint32_t)result->wait_status, true},
				     &err) < 0)
		log_warning("%s", err.text);
	for (int i = 0; i < STREAM_COUNT; i++)
		if (execution->streams.left_open[i] >= 0 && !execution->killed)
			steward_tell(guest->workspace, NEWS_OF_PIPE,
				     execution->streams.left_open[i]);
	leave_roster(guest);
}

static void close_guest(struct execution *execution)
{
	struct guest *guest = guest_of(execution);
	struct pollfd ended[EXECUTION_EVENTS] = {[STREAM_COUNT].revents = POLLIN};
	struct workspace *workspace = guest->workspace;
	struct error ignored;

	if (execution->started && !execution->ended && execution_cancel(execution, &ignored) == 0 &&
	    workload_await_end(&guest->program, deadline_after(10 * NS_PER_SECOND)) > 0)
		execution_step(execution, ended, &ignored);
	workload_abort(&guest->program);
	leave_roster(guest);
	streams_close(&execution->streams);
	fd_close(&execution->scratch);
	execution_drop_count(execution);
	fd_close(&guest->denials);
	opened_close(&workspace);
}

static const struct execution_ways guest_ways = {kill_guest, reap_guest, conclude_guest,
						 close_guest};

static int add_user(struct guest *guest, const char *user, struct job_role *role,
		    struct strings *env, struct error *err)
{
	struct arena *arena = guest->execution.arena;
	struct account *account = &role->account;
	const struct account own = *account;

	if (account_find(arena, guest->execution.scratch, user, account, err) < 0)
		return -1;
	if (!guest->workspace->runtime.host.privileged &&
	    (account->uid != own.uid || account->gid != own.gid))
		return fail_code(err, EPERM,
				 "without root, a workspace has no user but its own, uid %u",
				 own.uid);
	if (account->name) {
		strings_add(arena, env, arena_printf(arena, "HOME=%s", account->home));
		strings_add(arena, env, arena_printf(arena, "USER=%s", account->name));
	}
	return 0;
}

static void limit_file_size(struct process *process)
{
	FOR_EACH(limit, &process->rlimits) {
		if (limit->type == RLIMIT_FSIZE) {
			limit->soft = MIN(limit->soft, MOST_FILE_BYTES);
			limit->hard = MIN(limit->hard, MOST_FILE_BYTES);
		}
	}
}

static int make_process(struct guest *guest, const struct workspace_command *command,
			struct error *err)
{
	struct workspace *workspace = guest->workspace;
	struct job_description job = record_describe_job(&workspace->record);
	struct job_role role = {job_account(&job),
				MIN(job.limits.memory_bytes ?: GIB, MOST_STACK_BYTES), true};
	struct arena *arena = &workspace->arena;
	struct process *process;

	job.args = strings_copy(arena, &command->args);
	job.env = strings_copy(arena, &job.env);
	if (command->terminal)
		strings_add(arena, &job.env, "TERM=xterm");
	if (!command->terminal && !command->direct) {
		job.output = command->output;
		job.errors = command->errors;
	}
	if (command->user && add_user(guest, command->user, &role, &job.env, err) < 0)
		return -1;
	FOR_EACH(assignment, &command->env)
		strings_add(arena, &job.env, *assignment);
	guest->process = process = job_make_process(&workspace->runtime, &job, &role);
	if (command->workdir)
		process->cwd = path_absolute(arena, process->cwd, command->workdir);
	limit_file_size(process);
	process->terminal = command->terminal;
	process->console_size = command->terminal_size;

	/* When memory runs out, the kernel is to kill any process rather than pid 1. */
	process->oom_score_adj = (struct optional_i64){1000, true};
	return process_validate(process, err);
}

static int open_streams(struct guest *guest, const struct workspace_command *command,
			struct error *err)
{
	const int outside[] = {command->input, command->output, command->errors};
	struct execution *execution = &guest->execution;

	if (!command->terminal && !command->direct)
		return streams_open(execution->arena, outside, execution->limits.memory_bytes,
				    &execution->streams, err);
	streams_init(execution->arena, outside, &execution->streams);
	execution->streams.is_direct = command->direct;
	return 0;
}

/* All that must be done before the steward could take the workspace for idle. */
static int take_place(struct guest *guest, struct error *err)
{
	struct workspace *workspace = guest->workspace;
	struct container *container = &workspace->container;
	struct execution *execution = &guest->execution;
	uint64_t wall_ms = execution->limits.wall_ms;

	guest->stewards_deadline = wall_ms && wall_ms < NO_DEADLINE / 2 / NS_PER_MS
					   ? deadline_after(wall_ms * NS_PER_MS + STEWARDS_DELAY)
					   : NO_DEADLINE;
	guest->audit.execution = guest->name =
		roster_enter(workspace, guest->stewards_deadline, err);
	if (!guest->name)
		return -1;
	steward_tell(workspace, NEWS_OF_USE, -1);
	guest->subgroup =
		subgroup_locate(execution->arena, &container->summary.cgroup, guest->name);
	guest->pids_denied_before = cgroup_read_pids_denied(&container->summary.cgroup);
	guest->denials = memfd_create("denials", MFD_CLOEXEC);
	if (guest->denials < 0 || ftruncate(guest->denials, sizeof(struct denials)) < 0)
		return fail_errno(err, "make a file for the denied calls");
	if (!container_blueprint(container, err) ||
	    execution_share_count(execution, container->summary.isolation, err) < 0)
		return -1;
	return subgroup_make(execution->arena, &guest->subgroup,
			     &container->blueprint->spec.platform.resources, err);
}

/* The launch's own words would speak of a config. */
static int fail_to_launch(const struct guest *guest, struct error *err)
{
	AUTO_CLOSE int workdir =
		inroot_open(guest->execution.scratch, guest->process->cwd, O_PATH | O_DIRECTORY);

	if (workdir < 0)
		return fail_errno(err, "the working directory %s", guest->process->cwd);
	return -1;
}

/* Without the lock: a workload can stop a process that enters, and must not hold up `delete`. */
static int launch(struct guest *guest, const struct workspace_command *command, struct error *err)
{
	struct execution *execution = &guest->execution;
	const int direct[] = {command->input, command->output, command->errors};
	AUTO_CLOSE int null = command->terminal ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	const int unused[] = {null, null, null};
	const struct exec_request request = {
		.process = guest->process,
		.workload = {.stdio = command->terminal ? unused
				      : command->direct ? direct
							: execution->streams.for_job,
			     .dies_with_caller = true,
			     .report_denials = true,
			     .denials_file = &guest->denials,
			     .count = execution->count,
			     .fails_as_program = true},
		.subgroups = subgroup_entry_names(execution->arena, &guest->subgroup),
		.ignore_paused = true, /* as it is for a moment, during a snapshot */
	};

	if (container_lock(execution->container, err) < 0)
		return -1;
	opened_unlock(guest->workspace);
	if (container_exec(execution->container, &request, &guest->program, err) < 0)
		return fail_to_launch(guest, err);
	streams_release_ends(&execution->streams);
	if (command->terminal && !command->direct &&
	    streams_use_terminal(&execution->streams, guest->program.terminal, err) < 0)
		return -1;
	if (execution_begin(execution, err) < 0)
		return -1;
	execution->asked_since = clock_now();
	execution_start_clock(execution, execution->asked_since);
	if (workload_release(&guest->program, err) < 0)
		return -1;

	/* The stand-in's channel also closes when it is killed with a workspace that ends. */
	if (execution->count && !execution->count->has_begun)
		return fail_code(err, KERNEL_TAKES_NO_PROCESS,
				 "gVisor ended before the command began");
	return 0;
}

static struct guest *new_guest(struct workspace *workspace, const struct workspace_command *command)
{
	struct guest *guest = arena_new(&workspace->arena, struct guest);
	const struct job_limits own = {command->limits.wall_ms, command->limits.cpu_ms,
				       .output_bytes = command->limits.output_bytes};

	*guest = (struct guest){
		.execution = {.arena = &workspace->arena,
			      .ways = &guest_ways,
			      .container = &workspace->container,
			      .program = &guest->program,
			      .cgroup = &guest->subgroup,
			      .limits = workspace->record.limits,
			      .scratch = -1,
			      .ledger_dir = workspace->live},
		.workspace = workspace,
		.program = WORKLOAD_NONE,
		.audit.client =
			command->client ? arena_strdup(&workspace->arena, command->client) : NULL,
		.denials = -1,
	};
	job_limits_replace(&guest->execution.limits, &own);
	workspace->container.audit = &guest->audit;
	return guest;
}

/* Whoever puts it away or deletes it has the lock until its processes are gone. */
static void await_other_calls(const struct workspaces *all, const char *id)
{
	struct error gone;
	AUTO_WORKSPACE struct workspace *workspace = opened_find(all, id, &gone);

	if (workspace)
		opened_lock(workspace, true, &gone);
}

/*
 * A workspace takes a moment to end, in which it still seems to be awake. Our own child may be
 * killed before its pid 1, which loses its root first, and is gone only when that child has been
 * reaped.
 */
static void give_up(const struct workspaces *all, const char *id, struct guest *guest,
		    struct error *err)
{
	struct error gone;
	AUTO_CLOSE int root = opened_root(guest->workspace, &gone);
	AUTO_CLOSE int init = fcntl(guest->workspace->container.init.pidfd, F_DUPFD_CLOEXEC, 0);
	bool is_ending = root < 0 || err->code == KERNEL_TAKES_NO_PROCESS;

	close_guest(&guest->execution);
	await_other_calls(all, id);
	if (process_await_end(init, is_ending ? deadline_after(5 * NS_PER_SECOND) : 0) > 0)
		err->code = KERNEL_TAKES_NO_PROCESS;
}

static struct execution *try_exec(const struct workspaces *all, const char *id,
				  const struct workspace_command *command, struct error *err)
{
	struct workspace *workspace = workspace_enter(all, id, NEED_RUNNING, err);
	struct guest *guest = workspace ? new_guest(workspace, command) : NULL;

	if (!guest)
		return NULL;
	if (open_streams(guest, command, err) < 0 ||
	    (guest->execution.scratch = opened_root(workspace, err)) < 0 ||
	    make_process(guest, command, err) < 0 || take_place(guest, err) < 0 ||
	    launch(guest, command, err) < 0) {
		give_up(all, id, guest, err);
		return NULL;
	}
	return &guest->execution;
}

/* Nothing has run in a workspace that was ending, and the second try wakes it anew. */
struct execution *workspace_exec(const struct workspaces *all, const char *id,
				 const struct workspace_command *command, struct error *err)
{
	const off_t unread = lseek(command->input, 0, SEEK_CUR);
	struct execution *execution = try_exec(all, id, command, err);

	if (execution || err->code != KERNEL_TAKES_NO_PROCESS)
		return execution;

	/* Input from a file may have been taken already. */
	if (unread >= 0)
		lseek(command->input, unread, SEEK_SET);
	return try_exec(all, id, command, err);
}

void workspace_abandon_pipe(const struct workspaces *all, const char *id, int pipe)
{
	struct error gone;
	AUTO_WORKSPACE struct workspace *workspace = opened_find(all, id, &gone);

	if (workspace)
		steward_tell(workspace, NEWS_OF_PIPE, pipe);
}
