/* `restore`: builds a container as `create` does, and has CRIU put the image's processes in it. */
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "checkpoint/rejoin.h"
#include "checkpoint/revival.h"
#include "container/audit.h"
#include "container/building.h"
#include "container/checkpoint.h"
#include "container/subject_of.h"
#include "launch/launch.h"

/* How long CRIU gets to notice that the runtime has gone, and to clear up after itself. */
#define CRIU_PATIENCE (5 * NS_PER_SECOND)
#define LOOKING_GAP (20 * NS_PER_MS)

struct restore {
	struct detour detour;
	struct revival revival;
	struct policy unsettled;
	const char *console_socket;
	pid_t janitor;

	/* Once the container is built. */
	struct container *container;
	const struct plan *plan;
	struct subject subject;
	bool has_terminal;
};

static void restore_close(struct restore *restore)
{
	if (restore->janitor > 0 && kill(restore->janitor, SIGKILL) == 0)
		process_reap(restore->janitor);
	revival_close(&restore->revival);
	subject_close(&restore->subject);
}

static bool has_processes(struct container *container)
{
	struct error ignored;
	struct ids pids = {0};

	return container->summary.bundle &&
	       cgroup_processes(container->runtime->arena, &container->summary.cgroup, &pids,
				&ignored) == 0 &&
	       pids.count;
}

/* Another container may have that id by now, and is known by its time of creation. */
static _Noreturn void sweep_up_after(int runtime, const struct container *planned)
{
	struct container left = CONTAINER_NONE;
	struct error ignored;
	uint64_t deadline;

	prctl(PR_SET_NAME, "redoubt-janitor");
	if (setsid() < 0 || fd_close_others(0, &runtime, 1) < 0 || fd_fill_stdio() < 0 ||
	    process_await_end(runtime, NO_DEADLINE) <= 0 ||
	    container_open(planned->runtime, planned->id, CONTAINER_CHANGE, &left, &ignored) < 0 ||
	    (left.summary.created && !text_equal(left.summary.created, planned->summary.created)))
		_exit(0);
	deadline = deadline_after(CRIU_PATIENCE);
	while (!left.summary.pid && has_processes(&left) && clock_now() < deadline)
		poll_until(NULL, 0, deadline_after(LOOKING_GAP));
	_exit(container_delete(&left, true, &ignored) < 0);
}

/* A process that deletes the container if this one dies before it is done. */
static int hire_janitor(struct restore *restore, const struct container *container,
			struct error *err)
{
	AUTO_CLOSE int self = pidfd_open(getpid(), 0);

	restore->janitor = self < 0 ? -1 : fork();
	if (restore->janitor == 0)
		sweep_up_after(self, container);
	return restore->janitor < 0 ? fail_errno(err, "start a process to clear up") : 0;
}

static int planned(void *context, struct container *container, struct plan *plan, struct error *err)
{
	struct restore *restore = context;
	struct arena *arena = container->runtime->arena;
	struct blueprint *blueprint = container->blueprint;
	uint64_t left_ms = restore->revival.manifest.deadline_left_ms;
	struct process *idle;

	if (subject_of(container, &restore->subject, err) < 0 ||
	    revival_judge(&restore->revival, &restore->subject, &restore->unsettled, err) < 0)
		return -1;
	if (left_ms)
		blueprint->hardening.deadline_ms = MIN(blueprint->hardening.deadline_ms, left_ms);

	/* CRIU makes one, so that clocks go on from where they were. `exec` must join it. */
	if (!spec_namespace(&blueprint->spec, CLONE_NEWTIME) &&
	    access("/proc/self/ns/time", F_OK) == 0)
		*list_add(arena, &blueprint->spec.platform.namespaces) =
			(struct namespace_entry){CLONE_NEWTIME};

	/* The blueprint has its own copy of these two, which stays whole. */
	rejoin_defer(arena, plan->request->spec);
	idle = arena_copy(arena, plan->process, sizeof(*idle));
	idle->args.count = 0;
	plan->process = idle;
	return hire_janitor(restore, container, err);
}

static int on_namespaces(struct restore *restore, struct criu_event *event, struct error *err)
{
	struct oci_state state = container_oci_state(restore->container, CONTAINER_CREATING);
	struct workload *init = &restore->container->init;
	struct subject *subject = &restore->subject;

	state.pid = restore->detour.enclosure ? rejoin_find_enclosed(subject, event->pid, err)
					      : event->pid;
	if (state.pid < 0)
		return -1;

	/* It is our child, so the number stays its own. */
	subject->pid = init->pid = state.pid;
	subject->pidfd = init->pidfd = pidfd_open(state.pid, 0);
	if (init->pidfd < 0)
		return fail_errno(err, "open the restored process");
	return rejoin_network(subject, &state, restore->plan->proc, err);
}

static int on_terminal(struct restore *restore, struct criu_event *event, struct error *err)
{
	if (!restore->plan->process->terminal)
		return fail(err, "process.terminal: it is not set, but the image has a terminal");
	restore->has_terminal = true;
	if (restore->console_socket)
		return launch_send_terminal(restore->console_socket, event->fd, err);
	fd_replace(&restore->container->init.terminal, fd_take(&event->fd));
	return 0;
}

/* The last point at which CRIU gives up if we fail. */
static int on_restored(struct restore *restore, struct error *err)
{
	struct subject *subject = &restore->subject;

	if (restore->plan->process->terminal && !restore->has_terminal)
		return fail(err, "process.terminal: it is set, but the image has no terminal");
	if (subject_open_root(subject, restore->plan->proc, err) < 0 ||
	    revival_verify(&restore->revival, subject, err) < 0 ||
	    rejoin_confine(subject, restore->plan->proc, err) < 0 ||
	    container_audit_image(restore->container, "restore",
				  restore->revival.options->image_path, err) < 0 ||
	    building_commit(restore->container, restore->plan, err) < 0)
		return -1;
	return building_prepare_start(restore->container, err);
}

static int on_event(void *context, struct criu_event *event, struct error *err)
{
	if (text_equal(event->name, "setup-namespaces"))
		return on_namespaces(context, event, err);
	if (text_equal(event->name, "orphan-pts-master"))
		return on_terminal(context, event, err);
	return text_equal(event->name, "post-restore") ? on_restored(context, err) : 0;
}

static int populate(void *context, struct container *container, struct plan *plan,
		    struct error *err)
{
	struct restore *restore = context;
	const struct mould mould = {&restore->subject, plan->confinement, plan->proc,
				    restore->detour.enclosure};
	int result;

	restore->container = container;
	restore->plan = plan;
	result = subject_attach(&restore->subject, plan->proc, container->init.pid,
				container->init.pidfd, err);
	if (result == 0)
		result = revival_prepare(&restore->revival, &mould, err);

	/* In a shared pid namespace, it may hold a number that the image needs. */
	workload_abort(&container->init);
	if (result == 0)
		result = revival_run(&restore->revival, on_event, restore, err);
	revival_close(&restore->revival);
	if (result == 0 && !container->summary.pid)
		return fail(err, "CRIU restored no process");
	return result;
}

int container_restore(struct runtime *runtime, const struct container_request *request,
		      const struct checkpoint_options *options, struct container *container,
		      struct error *err)
{
	__attribute__((cleanup(restore_close))) struct restore restore = {
		.detour = {&restore, planned, populate},
		.revival = REVIVAL_NONE,
		.unsettled = *request->policy,
		.console_socket = request->workload.console_socket,
		.subject.root = -1,
	};
	struct container_request for_mould = *request;

	/* The mould's terminal only makes the mount points that the image's needs. */
	for_mould.workload.console_socket = NULL;
	for_mould.started_by_caller = true;
	if (revival_open(runtime->arena, options, &restore.revival, err) < 0 ||
	    building_run(runtime, &for_mould, &restore.detour, container, err) < 0)
		return -1;
	container_unlock(container);
	return 0;
}
