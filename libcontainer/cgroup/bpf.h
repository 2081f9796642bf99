/* Small BPF programs, assembled here and attached to a v2 cgroup. */
#pragma once

#include <linux/bpf.h>

#include "base/list.h"

struct bpf_code {
	struct arena *arena;
	LIST_OF(struct bpf_insn);
};

/* Jumps forward that wait for their target. */
struct bpf_label {
	LIST_OF(size_t);
};

void bpf_emit(struct bpf_code *code, uint8_t opcode, uint8_t destination, uint8_t source,
	      int16_t offset, int32_t immediate);

/* destination = *(base + offset), where `size` is BPF_B, BPF_H or BPF_W. */
void bpf_load(struct bpf_code *code, uint8_t size, uint8_t destination, uint8_t base, int offset);

/* destination = source, in 64 bits. */
void bpf_copy(struct bpf_code *code, uint8_t destination, uint8_t source);

/* destination OPERATION= value, in 32 bits: BPF_MOV, BPF_AND and so on. */
void bpf_compute(struct bpf_code *code, uint8_t operation, uint8_t destination, uint32_t value);

/* Jumps if the register's low 32 bits pass the test: BPF_JEQ, BPF_JSET and so on. */
void bpf_jump_if(struct bpf_code *code, uint8_t reg, uint8_t test, uint32_t value,
		 struct bpf_label *target);

/* Makes the next instruction the target of the label's jumps. */
void bpf_place(struct bpf_code *code, const struct bpf_label *label);

void bpf_return(struct bpf_code *code, bool allow);

/* Loads a program, and returns its descriptor. */
int bpf_program_load(const struct bpf_code *code, enum bpf_prog_type type,
		     enum bpf_attach_type hook, const char *name, struct error *err);

/* Adds it to a cgroup's programs, all of which must allow. It lasts as long as the cgroup. */
int bpf_program_attach(int program, int cgroup, enum bpf_attach_type hook, struct error *err);
