#include "container/kernel.h"

#include <sched.h>

#include "gvisor/gvisor.h"
#include "policy/empty_network.h"

static const struct backend *const backends[] = {
	[ISOLATION_HOST] = NULL,
	[ISOLATION_GVISOR] = &gvisor_backend,
};

const struct backend *kernel_backend(const struct container *container)
{
	return backends[container->summary.isolation];
}

static const char *kernel_name(const struct container *container)
{
	return named_value_name(isolation_names, container->summary.isolation);
}

/*
 * A kernel's own stack has only a loopback, which no other process shares. So it serves where the
 * container's network namespace is its own and stays empty. NULL: that is known only at the start,
 * since hooks and engines connect a namespace after it has been made.
 */
static const char *foresee_network_stack(const struct container *container,
					 const struct container_request *request)
{
	const struct spec *spec = request->spec;
	const struct namespace_entry *network = spec_namespace(spec, CLONE_NEWNET);
	const struct hooks *hooks = spec->hooks.of;

	if (!network || network->path || spec->platform.net_devices.count ||
	    request->workload.has_proxy)
		return NETWORK_STACK_HOST;
	if (request->started_by_caller && !hooks[HOOK_PRESTART].count &&
	    !hooks[HOOK_CREATE_RUNTIME].count)
		return kernel_name(container);
	return NULL;
}

static struct change describe_network_stack(const char *stack)
{
	const char *text = "TCP/IP is the host kernel's if the container has a network when it "
			   "starts, and else its own kernel's";

	if (text_equal(stack, NETWORK_STACK_HOST))
		text = "TCP/IP is the host kernel's, since the container has or shares a network";
	else if (stack)
		text = "TCP/IP is its own kernel's, with only a loopback";
	return (struct change){"kernel.isolation", text};
}

int kernel_adapt(struct container *container, const struct container_request *request,
		 struct error *err)
{
	struct arena *arena = container->runtime->arena;
	struct blueprint *blueprint = container->blueprint;
	struct summary *summary = &container->summary;

	summary->isolation = blueprint->hardening.isolation;
	if (!kernel_backend(container))
		return 0;
	if (request->notify_socket)
		return fail_code(
			err, EPERM,
			"kernel.isolation: no socket of the host's, such as NOTIFY_SOCKET, "
			"can be reached from another kernel");
	kernel_backend(container)->adapt(arena, request->policy->name, request->spec,
					 &blueprint->hardening, &blueprint->changes);
	summary->network_stack = foresee_network_stack(container, request);
	*list_add(arena, &blueprint->changes) = describe_network_stack(summary->network_stack);
	FOR_EACH(change, &blueprint->changes)
		if (change->refused)
			return fail_code(err, EPERM, "%s", change->text);
	return 0;
}

struct resources kernel_cgroup_limits(const struct container *container,
				      const struct resources *limits)
{
	struct resources widened = *limits;

	if (kernel_backend(container))
		kernel_backend(container)->widen_limits(&widened);
	return widened;
}

int kernel_plan_process(struct container *container, struct guest_request request,
			struct host_side *side, struct error *err)
{
	request.arena = container->runtime->arena;
	request.host = &container->runtime->host;
	request.network_stack = container->summary.network_stack;
	if (kernel_backend(container))
		return kernel_backend(container)->plan_process(&request, side, err);
	*side = (struct host_side){
		request.confine.process,
		confine_plan(request.arena, request.host, &request.confine, err)};
	return side->confinement ? 0 : -1;
}

int kernel_settle_network(struct container *container, struct error *err)
{
	struct arena *arena = container->runtime->arena;
	struct summary *summary = &container->summary;
	bool is_connected;

	if (!kernel_backend(container) || summary->network_stack)
		return 0;
	is_connected = empty_network_check(arena, summary->pid, err) < 0;
	if (is_connected && err->code != EPERM)
		return -1;
	summary->network_stack = is_connected ? NETWORK_STACK_HOST : kernel_name(container);
	*list_add(arena, &summary->notes) = describe_network_stack(summary->network_stack);
	if (record_write_state(container->dir, summary, err) < 0)
		return -1;
	return kernel_backend(container)->set_network_stack(container->init.pidfd,
							    summary->network_stack, err);
}
