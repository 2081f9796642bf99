/* Classic BPF as seccomp runs it, and the verdicts that it returns. */
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_program {
	struct sock_filter *code;
	size_t length;
};

/* The instructions that libseccomp and we emit, beside the conditional jumps. */
enum {
	BPF_OP_LOAD = BPF_LD | BPF_W | BPF_ABS,
	BPF_OP_AND = BPF_ALU | BPF_AND | BPF_K,
	BPF_OP_GOTO = BPF_JMP | BPF_JA,
	BPF_OP_RETURN = BPF_RET | BPF_K,
};

#define OFFSET_OF_NUMBER ((uint32_t)offsetof(struct seccomp_data, nr))
#define OFFSET_OF_ARCHITECTURE ((uint32_t)offsetof(struct seccomp_data, arch))

#define VERDICT_ERRNO(code) (SECCOMP_RET_ERRNO | (code))

/* For a process that asks for a second listener. It is never left to the first to give. */
#define VERDICT_HAS_LISTENER VERDICT_ERRNO(EBUSY)

static inline bool verdict_is_errno(uint32_t verdict)
{
	return (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO;
}

/* Whether a conditional jump on a constant is taken: 1 or 0; -1 for any other instruction. */
int bpf_jump_taken(struct sock_filter jump, uint32_t value);

/* The program's verdict on a call. A program that is not well formed kills. */
uint32_t bpf_run(const struct bpf_program *program, const struct seccomp_data *call);
