#include "spec/process.h"

#include <linux/ioprio.h>
#include <linux/sched.h>
#include <sys/resource.h>

#include "base/number.h"

/* clang-format off */
#define NAMED(constant) {#constant, constant}

const struct named_value rlimit_names[] = {
	NAMED(RLIMIT_AS), NAMED(RLIMIT_CORE), NAMED(RLIMIT_CPU), NAMED(RLIMIT_DATA),
	NAMED(RLIMIT_FSIZE), NAMED(RLIMIT_LOCKS), NAMED(RLIMIT_MEMLOCK), NAMED(RLIMIT_MSGQUEUE),
	NAMED(RLIMIT_NICE), NAMED(RLIMIT_NOFILE), NAMED(RLIMIT_NPROC), NAMED(RLIMIT_RSS),
	NAMED(RLIMIT_RTPRIO), NAMED(RLIMIT_RTTIME), NAMED(RLIMIT_SIGPENDING), NAMED(RLIMIT_STACK),
	{0},
};

static const struct named_value scheduler_policy_names[] = {
	{"SCHED_OTHER", SCHED_NORMAL}, NAMED(SCHED_FIFO), NAMED(SCHED_RR), NAMED(SCHED_BATCH),
	{"SCHED_ISO", 4}, NAMED(SCHED_IDLE), NAMED(SCHED_DEADLINE),
	{0},
};

static const struct named_value scheduler_flag_names[] = {
	NAMED(SCHED_FLAG_RESET_ON_FORK), NAMED(SCHED_FLAG_RECLAIM), NAMED(SCHED_FLAG_DL_OVERRUN),
	NAMED(SCHED_FLAG_KEEP_POLICY), NAMED(SCHED_FLAG_KEEP_PARAMS),
	NAMED(SCHED_FLAG_UTIL_CLAMP_MIN), NAMED(SCHED_FLAG_UTIL_CLAMP_MAX),
	{0},
};

static const struct named_value io_class_names[] = {
	NAMED(IOPRIO_CLASS_RT), NAMED(IOPRIO_CLASS_BE), NAMED(IOPRIO_CLASS_IDLE),
	{0},
};
/* clang-format on */

const struct json_type id_type = JSON_INTEGER(uint32_t, 0, UINT32_MAX - 1);
static const struct json_type ids_type = JSON_LIST(id_type);

static const struct json_field user_fields[] = {
	JSON_FIELD(struct user, uid, "uid", id_type, JSON_ALWAYS),
	JSON_FIELD(struct user, gid, "gid", id_type, JSON_ALWAYS),
	JSON_FIELD(struct user, umask, "umask", json_optional_u32),
	JSON_FIELD(struct user, additional_gids, "additionalGids", ids_type),
	{0},
};
static const struct json_type user_type = JSON_STRUCT(struct user, user_fields);

static const struct json_field capabilities_fields[] = {
	JSON_FIELD(struct capabilities, bounding, "bounding", json_strings),
	JSON_FIELD(struct capabilities, effective, "effective", json_strings),
	JSON_FIELD(struct capabilities, inheritable, "inheritable", json_strings),
	JSON_FIELD(struct capabilities, permitted, "permitted", json_strings),
	JSON_FIELD(struct capabilities, ambient, "ambient", json_strings),
	{0},
};
static const struct json_type capabilities_type =
	JSON_STRUCT(struct capabilities, capabilities_fields);
static const struct json_type capabilities_pointer = JSON_POINTER(capabilities_type);

static const struct json_type rlimit_name_type = JSON_ENUM("rlimit type", rlimit_names);
static const struct json_field rlimit_fields[] = {
	JSON_FIELD(struct resource_limit, type, "type", rlimit_name_type, JSON_REQUIRED),
	JSON_FIELD(struct resource_limit, hard, "hard", json_u64, JSON_ALWAYS),
	JSON_FIELD(struct resource_limit, soft, "soft", json_u64, JSON_ALWAYS),
	{0},
};
static const struct json_type rlimit_type = JSON_STRUCT(struct resource_limit, rlimit_fields);
static const struct json_type rlimits_type = JSON_LIST(rlimit_type);

static const struct json_type policy_type = JSON_ENUM("scheduler policy", scheduler_policy_names);
static const struct json_type flag_type = JSON_ENUM("scheduler flag", scheduler_flag_names);
static const struct json_type flags_type = JSON_LIST(flag_type);
static const struct json_type nice_type = JSON_INTEGER(int32_t, -20, 19);
static const struct json_field scheduler_fields[] = {
	JSON_FIELD(struct scheduler, policy, "policy", policy_type, JSON_REQUIRED),
	JSON_FIELD(struct scheduler, nice, "nice", nice_type),
	JSON_FIELD(struct scheduler, priority, "priority", json_i32),
	JSON_FIELD(struct scheduler, flags, "flags", flags_type),
	JSON_FIELD(struct scheduler, runtime, "runtime", json_u64),
	JSON_FIELD(struct scheduler, deadline, "deadline", json_u64),
	JSON_FIELD(struct scheduler, period, "period", json_u64),
	{0},
};
static const struct json_type scheduler_type = JSON_STRUCT(struct scheduler, scheduler_fields);
static const struct json_type scheduler_pointer = JSON_POINTER(scheduler_type);

static const struct json_type io_class_type = JSON_ENUM("I/O priority class", io_class_names);
static const struct json_type io_level_type = JSON_INTEGER(int32_t, 0, 7);
static const struct json_field io_priority_fields[] = {
	JSON_FIELD(struct io_priority, io_class, "class", io_class_type, JSON_REQUIRED),
	JSON_FIELD(struct io_priority, priority, "priority", io_level_type, JSON_ALWAYS),
	{0},
};
static const struct json_type io_priority_type =
	JSON_STRUCT(struct io_priority, io_priority_fields);
static const struct json_type io_priority_pointer = JSON_POINTER(io_priority_type);

static const struct json_field affinity_fields[] = {
	JSON_FIELD(struct cpu_affinity, initial, "initial", json_string),
	JSON_FIELD(struct cpu_affinity, final, "final", json_string),
	{0},
};
static const struct json_type affinity_type = JSON_STRUCT(struct cpu_affinity, affinity_fields);

static const struct json_type cells_type = JSON_INTEGER(uint32_t, 0, UINT16_MAX);
static const struct json_field console_size_fields[] = {
	JSON_FIELD(struct console_size, height, "height", cells_type),
	JSON_FIELD(struct console_size, width, "width", cells_type),
	{0},
};
static const struct json_type console_size_type =
	JSON_STRUCT(struct console_size, console_size_fields);

static const struct json_type oom_score_type = JSON_INTEGER(int64_t, -1000, 1000);
static const struct json_type optional_oom_score =
	JSON_OPTIONAL(struct optional_i64, oom_score_type);

static const struct json_field process_fields[] = {
	JSON_FIELD(struct process, terminal, "terminal", json_bool),
	JSON_FIELD(struct process, console_size, "consoleSize", console_size_type),
	JSON_FIELD(struct process, user, "user", user_type, JSON_ALWAYS),
	JSON_FIELD(struct process, args, "args", json_strings),
	JSON_FIELD(struct process, env, "env", json_strings),
	JSON_FIELD(struct process, cwd, "cwd", json_string, JSON_REQUIRED),
	JSON_FIELD(struct process, capabilities, "capabilities", capabilities_pointer),
	JSON_FIELD(struct process, rlimits, "rlimits", rlimits_type),
	JSON_FIELD(struct process, no_new_privileges, "noNewPrivileges", json_bool),
	JSON_FIELD(struct process, apparmor_profile, "apparmorProfile", json_string),
	JSON_FIELD(struct process, selinux_label, "selinuxLabel", json_string),
	JSON_FIELD(struct process, oom_score_adj, "oomScoreAdj", optional_oom_score),
	JSON_FIELD(struct process, scheduler, "scheduler", scheduler_pointer),
	JSON_FIELD(struct process, io_priority, "ioPriority", io_priority_pointer),
	JSON_FIELD(struct process, exec_cpu_affinity, "execCPUAffinity", affinity_type),
	{0},
};
const struct json_type process_type = JSON_STRUCT(struct process, process_fields);

/* The value may be a secret, so the error gives only the place. */
static int validate_environment(const struct strings *env, struct error *err)
{
	for (size_t i = 0; i < env->count; i++) {
		const char *equals = strchr(env->items[i], '=');

		if (!equals || equals == env->items[i])
			return fail(err, "env[%zu]: invalid environment variable: %s", i,
				    equals ? "name cannot be empty" : "missing '='");
	}
	return 0;
}

static int validate_rlimits(const struct resource_limits *limits, struct error *err)
{
	unsigned seen = 0;

	for (size_t i = 0; i < limits->count; i++) {
		const struct resource_limit *limit = &limits->items[i];

		if (seen >> limit->type & 1)
			return fail(err, "rlimits[%zu]: %s is given twice", i,
				    named_value_name(rlimit_names, limit->type));
		if (limit->soft > limit->hard)
			return fail(err, "rlimits[%zu]: the soft limit is above the hard one", i);
		seen |= 1U << limit->type;
	}
	return 0;
}

static int validate_scheduler(const struct scheduler *scheduler, struct error *err)
{
	bool realtime = scheduler->policy == SCHED_FIFO || scheduler->policy == SCHED_RR;

	if (scheduler->priority && !realtime)
		return fail(err, "scheduler: priority is only for SCHED_FIFO and SCHED_RR");
	if ((scheduler->runtime || scheduler->deadline || scheduler->period) &&
	    scheduler->policy != SCHED_DEADLINE)
		return fail(err,
			    "scheduler: runtime, deadline and period are only for SCHED_DEADLINE");
	return 0;
}

static bool is_cpu_list(const char *list)
{
	unsigned long mask[8192 / (8 * sizeof(long))] = {0};

	return !list || parse_bit_list(list, mask, 8 * sizeof(mask));
}

int process_validate(const struct process *process, struct error *err)
{
	if (process->args.count == 0)
		return fail(err, "args: args must not be empty");
	if (!process->cwd || process->cwd[0] != '/')
		return fail(err, "cwd: Cwd must be an absolute path");
	if (process->user.umask.value > 0777)
		return fail(err, "user.umask: %u is above 511 (0777)", process->user.umask.value);
	if (!is_cpu_list(process->exec_cpu_affinity.initial) ||
	    !is_cpu_list(process->exec_cpu_affinity.final))
		return fail(err, "execCPUAffinity: expected a list of CPUs, such as \"0-3,7\"");
	if (process->scheduler && validate_scheduler(process->scheduler, err) < 0)
		return -1;
	if (validate_environment(&process->env, err) < 0)
		return -1;
	return validate_rlimits(&process->rlimits, err);
}

const char *process_getenv(const struct process *process, const char *name)
{
	const char *value = NULL;

	FOR_EACH(entry, &process->env) {
		const char *rest = text_after(*entry, name);

		if (rest && *rest == '=')
			value = rest + 1;
	}
	return value;
}

bool ids_contain(const struct ids *ids, uint32_t id)
{
	FOR_EACH(item, ids)
		if (*item == id)
			return true;
	return false;
}
