/* The "process" object of a config, which is also what `exec --process` reads. */
#pragma once

#include "json/schema.h"

struct ids {
	LIST_OF(uint32_t);
};

bool ids_contain(const struct ids *ids, uint32_t id);

/* Enumerated values, each the kernel's or libseccomp's own constant. */
struct constants {
	LIST_OF(int);
};

struct user {
	uint32_t uid;
	uint32_t gid;
	struct optional_u32 umask;
	struct ids additional_gids;
};

/* Names such as "CAP_KILL". One that the kernel lacks is a warning, so they stay text here. */
struct capabilities {
	struct strings bounding, effective, inheritable, permitted, ambient;
};

struct resource_limit {
	int type; /* RLIMIT_* */
	uint64_t hard;
	uint64_t soft;
};

struct resource_limits {
	LIST_OF(struct resource_limit);
};

struct scheduler {
	int policy; /* SCHED_* */
	int32_t nice;
	int32_t priority;
	struct constants flags; /* SCHED_FLAG_* */
	uint64_t runtime, deadline, period;
};

struct io_priority {
	int io_class; /* IOPRIO_CLASS_* */
	int32_t priority;
};

/* Lists for parse_bit_list(), or NULL. */
struct cpu_affinity {
	const char *initial, *final;
};

struct console_size {
	uint32_t height, width;
};

struct process {
	bool terminal;
	struct console_size console_size;
	struct user user;
	struct strings args;
	struct strings env;
	const char *cwd;
	struct capabilities *capabilities; /* NULL grants none */
	struct resource_limits rlimits;
	bool no_new_privileges;
	const char *apparmor_profile;
	const char *selinux_label;
	struct optional_i64 oom_score_adj;
	struct scheduler *scheduler;
	struct io_priority *io_priority;
	struct cpu_affinity exec_cpu_affinity;
};

extern const struct json_type process_type;
extern const struct named_value rlimit_names[];

/* A uid or gid: any 32 bits but all ones, which system calls take for "leave it as it is". */
extern const struct json_type id_type;

/* The checks that the types cannot make. Errors begin with the field's name. */
int process_validate(const struct process *process, struct error *err);

/* The variable's last value in the environment, or NULL. */
const char *process_getenv(const struct process *process, const char *name);
