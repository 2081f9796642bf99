#include "confine/filter_program.h"

#include <string.h>

int bpf_jump_taken(struct sock_filter jump, uint32_t value)
{
	switch (jump.code) {
	case BPF_JMP | BPF_JEQ:
		return value == jump.k;
	case BPF_JMP | BPF_JGT:
		return value > jump.k;
	case BPF_JMP | BPF_JGE:
		return value >= jump.k;
	case BPF_JMP | BPF_JSET:
		return (value & jump.k) != 0;
	default:
		return -1;
	}
}

uint32_t bpf_run(const struct bpf_program *program, const struct seccomp_data *call)
{
	uint32_t value = 0;

	for (uint64_t at = 0; at < program->length; at++) {
		struct sock_filter step = program->code[at];
		int taken = bpf_jump_taken(step, value);

		if (taken >= 0)
			at += taken ? step.jt : step.jf;
		else if (step.code == BPF_OP_GOTO)
			at += step.k;
		else if (step.code == BPF_OP_AND)
			value &= step.k;
		else if (step.code == BPF_OP_LOAD && step.k <= sizeof(*call) - sizeof(value))
			memcpy(&value, (const char *)call + step.k, sizeof(value));
		else if (step.code == BPF_OP_RETURN)
			return step.k;
		else
			break;
	}
	return SECCOMP_RET_KILL_PROCESS;
}
