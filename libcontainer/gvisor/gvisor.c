/* The table, and what runsc is given on the host. */
#include "gvisor/gvisor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "confine/apparmor.h"
#include "gvisor/adapt.h"
#include "gvisor/attendant.h"
#include "gvisor/requests.h"

#define USUAL_DIRECTORIES "/usr/local/bin:/usr/bin"

/* In the remap's user namespace. docs/seccomp.md says what each is for. */
#define RUNSC_CAPABILITIES                                                                         \
	"CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_SETFCAP CAP_SETGID "                 \
	"CAP_SETUID CAP_SYS_ADMIN CAP_SYS_CHROOT"

/* To find a program and a working directory that only their owner may use. */
#define EXEC_CAPABILITIES "CAP_DAC_OVERRIDE"

/*
 * gVisor counts the workload's tasks against its limit, and gives errors past that. It dies if the
 * host refuses it a thread, so the cgroup's limit must not be reached first. A process takes two
 * threads of the host's, and a third while it waits in one of the host's system calls.
 */
static void widen_limits(struct resources *resources)
{
	enum { FOR_ITSELF = 64, FOR_EACH_CPU = 4, FOR_EACH_TASK = 4 };
	int64_t *limit = &resources->pids.limit.value;

	if (*limit <= 0 || *limit >= MOST_PIDS)
		return;
	*limit = FOR_ITSELF + FOR_EACH_CPU * (int64_t)get_nprocs() + FOR_EACH_TASK * *limit;
	if (*limit > MOST_PIDS)
		*limit = MOST_PIDS;
}

/* Engines take errno's words for a missing workload, so the error has none of them. */
static int open_runsc(struct arena *arena, struct error *err)
{
	const char *path = getenv("PATH");
	struct strings directories =
		text_split(arena, arena_printf(arena, "%s:" USUAL_DIRECTORIES, path ?: ""), ":");

	FOR_EACH(directory, &directories) {
		const char *program = arena_printf(arena, "%s/runsc", *directory);
		int fd;

		if (**directory != '/' || access(program, X_OK) < 0)
			continue;
		fd = open(program, O_PATH | O_CLOEXEC);
		return fd < 0 ? fail_errno(err, "open %s", program) : fd;
	}
	return fail_code(err, ENOPKG,
			 "kernel.isolation: gVisor is not installed; install the package runsc, "
			 "release " OLDEST_RUNSC
			 " or later (on Debian 12, from bookworm-backports)");
}

/* Where and how hard the workload runs is a matter for the host. Who it is, is gVisor's. */
static struct process *host_process(const struct guest_request *request)
{
	const struct process *workload = request->confine.process;
	struct arena *arena = request->arena;
	struct process *process = arena_new(arena, struct process);
	struct strings held = text_split(
		arena, request->confine.is_exec ? EXEC_CAPABILITIES : RUNSC_CAPABILITIES, " ");

	*process = (struct process){
		.terminal = workload->terminal,
		.console_size = workload->console_size,
		.cwd = workload->cwd,
		.capabilities = arena_new(arena, struct capabilities),
		.no_new_privileges = true,
		.apparmor_profile = text_equal(workload->apparmor_profile, APPARMOR_GVISOR_PROFILE)
					    ? APPARMOR_GVISOR_PROFILE
					    : NULL,
		.selinux_label = workload->selinux_label,
		.oom_score_adj = workload->oom_score_adj,
		.scheduler = workload->scheduler,
		.io_priority = workload->io_priority,
	};
	*process->capabilities =
		(struct capabilities){.bounding = held, .effective = held, .permitted = held};
	*list_add(arena, &process->rlimits) = (struct resource_limit){RLIMIT_CORE, 0, 0};
	return process;
}

/* gVisor changes modes on the host's files for the workload, so the rule on set-id ones holds here
 * too. */
static struct confinement *confine_host_side(const struct guest_request *request,
					     const struct process *process, struct error *err)
{
	const struct syscall_policy *workloads = request->confine.syscalls;
	struct syscall_policy *syscalls = arena_new(request->arena, struct syscall_policy);
	struct spec *unfiltered = arena_new(request->arena, struct spec);
	struct confine_request confine = request->confine;

	*syscalls = (struct syscall_policy){
		.profile = "runsc",
		.allow_set_id = workloads->allow_set_id || !workloads->profile,
	};
	*unfiltered = *confine.spec;
	unfiltered->platform.seccomp = NULL;
	confine.spec = unfiltered;
	confine.process = process;
	confine.syscalls = syscalls;
	confine.report_denials = false;
	return confine_plan(request->arena, request->host, &confine, err);
}

/* As adapt.c does for the first process. */
static int check_apparmor(const struct process *process, struct error *err)
{
	const char *profile = process->apparmor_profile;

	if (!profile || text_equal(profile, "unconfined") ||
	    text_equal(profile, APPARMOR_GVISOR_PROFILE) || !apparmor_enabled())
		return 0;
	return fail_code(
		err, EPERM,
		"kernel.isolation: the AppArmor profile %.100s cannot be enforced under gVisor",
		profile);
}

static int plan_process(const struct guest_request *request, struct host_side *side,
			struct error *err)
{
	struct process *process = host_process(request);
	struct confinement *confinement = confine_host_side(request, process, err);
	struct stand_in *stand_in = confinement ? attendant_plan(request, err) : NULL;

	if (!stand_in || check_apparmor(request->confine.process, err) < 0 ||
	    (!request->confine.is_exec && (stand_in->kept = open_runsc(request->arena, err)) < 0))
		return -1;
	*side = (struct host_side){process, confinement, stand_in};
	return 0;
}

static int set_network_stack(int init, const char *stack, struct error *err)
{
	const struct request request = {REQUEST_HOST_NETWORK,
					text_equal(stack, NETWORK_STACK_HOST)};

	return request_send(init, request, err);
}

static int set_limits(int init, const struct resources *limits, struct error *err)
{
	struct request requests[REQUEST_LIMITS];
	size_t count = requests_for_limits(limits, requests);

	for (size_t i = 0; i < count; i++)
		if (request_send(init, requests[i], err) < 0)
			return -1;
	return 0;
}

static int send_signal(int init, int signal, bool all, struct error *err)
{
	return request_send(
		init, (struct request){all ? REQUEST_SIGNAL_ALL : REQUEST_SIGNAL, signal}, err);
}

const struct backend gvisor_backend = {
	.adapt = adapt_config,
	.widen_limits = widen_limits,
	.plan_process = plan_process,
	.set_network_stack = set_network_stack,
	.set_limits = set_limits,
	.signal = send_signal,
};
