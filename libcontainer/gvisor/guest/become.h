/* Turning the guest program into the workload. */
#pragma once

#include <linux/filter.h>

#include "gvisor/guest/protocol.h"

/* An order, with what follows it laid out. */
struct workload_order {
	struct guest_order head;
	const struct order_limit *limits;
	const int64_t *offsets;
	struct sock_filter *filter;
	const uint32_t *groups;
	const char *directory, *program;
	const char **arguments, **variables;
};

/* Confines this process and executes the program, or writes a FAILED report to `failures`. */
_Noreturn void become_workload(const struct workload_order *order, int failures);
