#include "gvisor/orders.h"

#include <linux/audit.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "confine/credentials.h"
#include "confine/filter.h"
#include "launch/program.h"

#define BIT(capability) ((uint64_t)1 << (capability))

/* On gVisor's kernel: to confine a process, and to supervise it. */
#define GUEST_CAPABILITIES                                                                         \
	(BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_KILL) | BIT(CAP_SETGID) |                \
	 BIT(CAP_SETPCAP) | BIT(CAP_SETUID) | BIT(CAP_SYS_PTRACE) | BIT(CAP_SYS_RESOURCE))

/* A task has one tracer, and one of the workload's own could let a refused call go on. */
static bool can_be_traced(const struct bpf_program *filter)
{
#if defined(__x86_64__)
	const struct seccomp_data ptrace = {.nr = SYS_ptrace, .arch = AUDIT_ARCH_X86_64};

	return filter->length && verdict_is_errno(bpf_run(filter, &ptrace));
#else
	(void)filter;
	return false;
#endif
}

/*
 * gVisor takes a verdict that it does not know, as it does "log", for "kill". It has no listener,
 * so a call that would be reported to one goes to the tracer.
 */
static struct bpf_program for_gvisor(struct arena *arena, struct bpf_program filter, bool traced)
{
	if (filter.length)
		filter.code = arena_copy(arena, filter.code, filter.length * sizeof(*filter.code));
	for (struct sock_filter *step = filter.code; step < filter.code + filter.length; step++) {
		if (step->code == BPF_OP_RETURN && step->k == SECCOMP_RET_LOG)
			step->k = SECCOMP_RET_ALLOW;
		if (step->code == BPF_OP_RETURN && verdict_is_errno(step->k) &&
		    step->k & MARK_REPORTED)
			step->k = (traced ? SECCOMP_RET_TRACE : SECCOMP_RET_ERRNO) |
				  (step->k & VERDICT_MAX_ERRNO);
	}
	return filter;
}

static int compile_filter(const struct guest_request *request, struct bpf_program *program,
			  struct error *err)
{
	struct confine_request confine = request->confine;
	struct filter filter;

	confine.report_denials = request->options->count;
	if (filter_prepare(request->arena, request->host, &confine, &filter, err) < 0)
		return -1;
	if (request->for_building)
		filter_save(&filter);
	*program = filter.plain;
	return 0;
}

static uint32_t choose_flags(const struct guest_request *request, const struct bpf_program *filter)
{
	if (request->confine.is_exec ? request->options->relayed_port
				     : !request->options->under_reaper)
		return 0;
	return ORDER_SUPERVISE | (request->has_subgroup ? ORDER_OWN_DESCENDANTS : 0) |
	       (request->options->count && can_be_traced(filter) ? ORDER_TRACE : 0) |
	       (request->confine.process->terminal ? 0 : ORDER_OWN_GROUP);
}

int order_plan(const struct guest_request *request, struct order_plan *plan, struct error *err)
{
	const struct process *process = request->confine.process;
	struct credentials sets;
	struct bpf_program filter;

	if (credentials_prepare(request->arena, request->host, &request->confine, &sets, err) < 0 ||
	    compile_filter(request, &filter, err) < 0)
		return -1;
	plan->head = (struct guest_order){
		.bounding = sets.bounding,
		.effective = sets.effective,
		.inheritable = sets.inheritable,
		.permitted = sets.permitted,
		.ambient = sets.ambient,
		.flags = choose_flags(request, &filter),
		.uid = process->user.uid,
		.gid = process->user.gid,
		.umask = process->user.umask.set ? process->user.umask.value : 0022,
		.limit_count = (uint32_t)process->rlimits.count,
		.filter_length = (uint32_t)filter.length,
		.group_count = (uint32_t)process->user.additional_gids.count,
		.relayed_port = request->options->relayed_port,
	};
	plan->filter = for_gvisor(request->arena, filter, plan->head.flags & ORDER_TRACE);
	plan->descriptors = 3 + (int)request->options->extra_fds;
	plan->capabilities = GUEST_CAPABILITIES | sets.bounding | sets.permitted | sets.inheritable;
	return 0;
}

static void add_string(struct text *order, const char *string)
{
	text_add_bytes(order, string, strlen(string) + 1);
}

static void add_offset(struct text *order, int fd)
{
	struct stat status;
	const int64_t offset =
		fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? lseek(fd, 0, SEEK_CUR) : -1;

	text_add_bytes(order, &offset, sizeof(offset));
}

struct text order_write(struct arena *arena, const struct order_plan *plan,
			const struct process *process, const char *program)
{
	const struct strings variables = program_environment(arena, process);
	struct guest_order head = plan->head;
	struct text order = {.arena = arena};

	text_add_bytes(&order, &head, sizeof(head));
	FOR_EACH(limit, &process->rlimits)
		text_add_bytes(&order, &(struct order_limit){limit->type, limit->soft, limit->hard},
			       sizeof(struct order_limit));
	for (int fd = 0; fd < plan->descriptors; fd++)
		add_offset(&order, fd);
	for (size_t i = 0; i < plan->filter.length; i++)
		text_add_bytes(&order, &plan->filter.code[i], sizeof(struct sock_filter));
	FOR_EACH(group, &process->user.additional_gids)
		text_add_bytes(&order, group, sizeof(*group));
	add_string(&order, process->cwd);
	add_string(&order, program);
	FOR_EACH(argument, &process->args)
		add_string(&order, *argument);
	FOR_EACH(variable, &variables)
		add_string(&order, *variable);
	head.size = order.length - sizeof(head);
	head.argument_count = (uint32_t)process->args.count;
	head.variable_count = (uint32_t)variables.count;
	memcpy(order.data, &head, sizeof(head));
	return order;
}
