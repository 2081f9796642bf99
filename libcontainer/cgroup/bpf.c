#include "cgroup/bpf.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void bpf_emit(struct bpf_code *code, uint8_t opcode, uint8_t destination, uint8_t source,
	      int16_t offset, int32_t immediate)
{
	*list_add(code->arena, code) = (struct bpf_insn){
		.code = opcode,
		.dst_reg = destination,
		.src_reg = source,
		.off = offset,
		.imm = immediate,
	};
}

void bpf_load(struct bpf_code *code, uint8_t size, uint8_t destination, uint8_t base, int offset)
{
	bpf_emit(code, BPF_LDX | BPF_MEM | size, destination, base, (int16_t)offset, 0);
}

void bpf_copy(struct bpf_code *code, uint8_t destination, uint8_t source)
{
	bpf_emit(code, BPF_ALU64 | BPF_MOV | BPF_X, destination, source, 0, 0);
}

void bpf_compute(struct bpf_code *code, uint8_t operation, uint8_t destination, uint32_t value)
{
	bpf_emit(code, BPF_ALU | operation, destination, 0, 0, (int32_t)value);
}

void bpf_jump_if(struct bpf_code *code, uint8_t reg, uint8_t test, uint32_t value,
		 struct bpf_label *target)
{
	*list_add(code->arena, target) = code->count;
	bpf_emit(code, BPF_JMP32 | test, reg, 0, 0, (int32_t)value);
}

void bpf_place(struct bpf_code *code, const struct bpf_label *label)
{
	FOR_EACH(jump, label)
		code->items[*jump].off = (int16_t)(code->count - *jump - 1);
}

void bpf_return(struct bpf_code *code, bool allow)
{
	bpf_compute(code, BPF_MOV, BPF_REG_0, allow);
	bpf_emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

int bpf_program_load(const struct bpf_code *code, enum bpf_prog_type type,
		     enum bpf_attach_type hook, const char *name, struct error *err)
{
	union bpf_attr request;
	int tries = 5;
	long fd;

	/* A jump's offset has 16 bits. */
	if (code->count > INT16_MAX)
		return fail_code(err, E2BIG, "too many rules for one BPF program");
	memset(&request, 0, sizeof(request));
	request.prog_type = type;
	request.expected_attach_type = hook;
	request.insns = (uintptr_t)code->items;
	request.insn_cnt = (uint32_t)code->count;
	request.license = (uintptr_t) "Apache-2.0";
	(void)snprintf(request.prog_name, sizeof(request.prog_name), "%s", name);

	/* The verifier gives up with EAGAIN when a signal is pending. */
	do
		fd = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
	while (fd < 0 && errno == EAGAIN && --tries);
	return fd < 0 ? fail_errno(err, "load a BPF program") : (int)fd;
}

int bpf_program_attach(int program, int cgroup, enum bpf_attach_type hook, struct error *err)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.target_fd = (uint32_t)cgroup;
	request.attach_bpf_fd = (uint32_t)program;
	request.attach_type = hook;
	request.attach_flags = BPF_F_ALLOW_MULTI;
	if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof(request)) < 0)
		return fail_errno(err, "attach a BPF program");
	return 0;
}
