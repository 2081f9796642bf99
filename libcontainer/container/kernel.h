/*
 * Which kernel runs a container. With the host's, each function here leaves things as they are.
 * With another, it calls that kernel's back end; see launch/backend.h. For this folder alone.
 */
#pragma once

#include "container/container.h"
#include "launch/backend.h"

/* NULL for the host's kernel. */
const struct backend *kernel_backend(const struct container *container);

/* After the policy: fits the config to the kernel, or refuses it. */
int kernel_adapt(struct container *container, const struct container_request *request,
		 struct error *err);

/* The limits to give the cgroup, for a workload that is to have these. */
struct resources kernel_cgroup_limits(const struct container *container,
				      const struct resources *limits);

/* Plans what is launched for a process. The request's arena, host and stack are filled in here. */
int kernel_plan_process(struct container *container, struct guest_request request,
			struct host_side *side, struct error *err);

/* Just before the start: chooses the network stack, if that had to wait, and records it. */
int kernel_settle_network(struct container *container, struct error *err);
