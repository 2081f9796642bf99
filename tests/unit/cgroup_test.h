/* Mock cgroup directories and a small BPF machine, for the cgroup tests. */
#pragma once

#include "test.h"

#include <arpa/inet.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "cgroup/bpf.h"
#include "cgroup/control.h"

/* JSON with apostrophes for quotes. */
static inline void decode(struct arena *arena, const char *text, const struct json_type *type,
			  void *out)
{
	char *json = arena_strdup(arena, text);
	struct error error;
	struct error *err = &error;

	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	assert_succeeds(json_decode_text(arena, json, strlen(json), type, out, err));
}

static inline struct resources resources_from(struct arena *arena, const char *text)
{
	struct resources resources = {0};

	decode(arena, text, &resources_type, &resources);
	return resources;
}

static inline const char *mock_new(struct arena *arena)
{
	char *path = arena_printf(arena, "%s/redoubt-test.XXXXXX", getenv("TMPDIR") ?: "/tmp");

	assert_non_null(mkdtemp(path));
	return path;
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
			       struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static inline void mock_remove(const char **path)
{
	nftw(*path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define AUTO_REMOVE __attribute__((cleanup(mock_remove)))

static inline void mock_file(struct arena *arena, const char *top, const char *name,
			     const char *contents)
{
	const char *path = arena_printf(arena, "%s/%s", top, name);
	struct error error;
	struct error *err = &error;

	close(directory_open_or_make(path_parent(arena, path), 0700, err));
	assert_succeeds(file_replace(AT_FDCWD, path, contents, strlen(contents), 0600, err));
}

static inline const char *mock_read(struct arena *arena, const char *top, const char *name)
{
	struct error err;

	return control_read(arena, top, name, &err) ?: "(missing)";
}

/* One directory, which on v1 stands for every hierarchy. */
static inline struct cgroup mock_cgroup(struct arena *arena, int layout, const char *path)
{
	struct cgroup cgroup = {.layout = layout};

	*list_add(arena, &cgroup.directories) = (struct cgroup_directory){
		.controllers = layout == CGROUP_V2 ? NULL
						   : "cpu,cpuacct,cpuset,memory,pids,blkio,freezer,"
						     "hugetlb,net_cls,net_prio,rdma",
		.mount_point = path_parent(arena, path),
		.path = path,
		.owned = true,
	};
	return cgroup;
}

/* Addresses are offsets into `memory`: the context lies at 0, and the stack at the end. */
struct machine {
	uint64_t regs[MAX_BPF_REG];
	uint8_t memory[512];
	const uint8_t *packet;
	size_t packet_size;
};

static inline uint64_t machine_compute(const struct bpf_insn *step, uint32_t value)
{
	uint32_t operand = (uint32_t)step->imm;

	switch (BPF_OP(step->code)) {
	case BPF_AND:
		return value & operand;
	case BPF_ADD:
		return value + operand;
	case BPF_SUB:
		return value - operand;
	case BPF_LSH:
		return value << operand;
	case BPF_RSH:
		return value >> operand;
	case BPF_END:
		return htons((uint16_t)value);
	default:
		assert_int_equal(BPF_OP(step->code), BPF_MOV);
		return operand;
	}
}

static inline uint64_t machine_load(const uint8_t *from, int size)
{
	uint32_t word;
	uint16_t half;

	memcpy(&word, from, sizeof(word));
	memcpy(&half, from, sizeof(half));
	return size == BPF_W ? word : size == BPF_H ? half : *from;
}

/* bpf_skb_load_bytes(), the only helper that is called. It spoils its arguments. */
static inline void machine_call(struct machine *machine)
{
	uint64_t *regs = machine->regs;

	regs[0] = regs[2] + regs[4] > machine->packet_size;
	if (!regs[0] && machine->packet)
		memcpy(machine->memory + regs[3], machine->packet + regs[2], regs[4]);
	memset(regs + 1, 0x5a, 5 * sizeof(*regs));
}

static inline bool machine_run(struct machine *machine, const struct bpf_code *code)
{
	uint64_t *regs = machine->regs;

	regs[BPF_REG_10] = sizeof(machine->memory);
	for (const struct bpf_insn *step = code->items;; step++) {
		uint64_t *target = &regs[step->dst_reg];
		int operation = BPF_OP(step->code);

		assert_true(step < code->items + code->count);
		if (step->code == (BPF_JMP | BPF_EXIT))
			return regs[0];
		if (step->code == (BPF_JMP | BPF_CALL))
			machine_call(machine);
		else if (step->code == (BPF_ALU64 | BPF_MOV | BPF_X))
			*target = regs[step->src_reg];
		else if (BPF_CLASS(step->code) == BPF_LDX)
			*target = machine_load(machine->memory + regs[step->src_reg] + step->off,
					       BPF_SIZE(step->code));
		else if (BPF_CLASS(step->code) != BPF_JMP32)
			*target = machine_compute(step, (uint32_t)*target);
		else if (operation == BPF_JGT ? (uint32_t)*target > (uint32_t)step->imm
					      : ((uint32_t)*target == (uint32_t)step->imm) ==
							(operation == BPF_JEQ))
			step += step->off;
	}
}
