/* What the guest program is told to make of a process; see guest/protocol.h. */
#pragma once

#include "confine/filter_program.h"
#include "gvisor/guest/protocol.h"
#include "launch/backend.h"

struct order_plan {
	struct guest_order head; /* but for its strings */
	struct bpf_program filter;
	int descriptors;       /* how many of the stand-in's the program gets */
	uint64_t capabilities; /* that the guest program needs to carry it out */
};

/* On the host: compiles the same filter that the process would have there. */
int order_plan(const struct guest_request *request, struct order_plan *plan, struct error *err);

/* In the container: the whole order, for the program's file. */
struct text order_write(struct arena *arena, const struct order_plan *plan,
			const struct process *process, const char *program);
