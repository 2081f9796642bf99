/*
 * A filter as a graph of tests that ends in verdicts. Equal decisions are one object, so comparing
 * two pointers tells whether two calls are treated alike, and shared tests are emitted once.
 */
#pragma once

#include "base/list.h"
#include "confine/filter_program.h"

/* A word of struct seccomp_data, and the bits of it that count. */
struct operand {
	uint32_t offset;
	uint32_t mask;
};

struct test {
	struct operand operand;
	uint32_t jump; /* BPF_JEQ, BPF_JGT, BPF_JGE or BPF_JSET */
	uint32_t constant;
};

#define DECISION_BUCKETS 1024

/* All of one filter's decisions: "struct decisions all = {.arena = arena};". */
struct decisions {
	struct arena *arena;
	struct decision *buckets[DECISION_BUCKETS];
};

/* `verdict` is a SECCOMP_RET_* value. */
struct decision *decide_verdict(struct decisions *all, uint32_t verdict) NEVER_NULL;

struct decision *decide_test(struct decisions *all, struct test test, struct decision *yes,
			     struct decision *no) NEVER_NULL;

/*
 * What the kernel would make of `decision` followed by a newer filter that returns `verdict`: the
 * harsher action wins, and of equal ones the newer. A reported error that meets the config's is
 * marked so, and never waived.
 */
struct decision *decide_stacked(struct decisions *all, struct decision *decision, uint32_t verdict)
	NEVER_NULL;

/* Emits the graph, once. Fails when it is longer than the kernel takes. */
int decision_emit(struct arena *arena, struct decision *root, struct bpf_program *program,
		  struct error *err);
