#include "spec/seccomp.h"

#include <linux/seccomp.h>
#include <seccomp.h>

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

/* clang-format off */
const struct named_value filter_action_names[] = {
	{"SCMP_ACT_ALLOW", FILTER_ALLOW}, {"SCMP_ACT_ERRNO", FILTER_ERRNO},
	{"SCMP_ACT_KILL", FILTER_KILL_THREAD}, {"SCMP_ACT_KILL_PROCESS", FILTER_KILL_PROCESS},
	{"SCMP_ACT_KILL_THREAD", FILTER_KILL_THREAD}, {"SCMP_ACT_LOG", FILTER_LOG},
	{"SCMP_ACT_NOTIFY", FILTER_NOTIFY}, {"SCMP_ACT_TRACE", FILTER_TRACE},
	{"SCMP_ACT_TRAP", FILTER_TRAP},
	{0},
};

const struct named_value filter_operator_names[] = {
	{"SCMP_CMP_EQ", FILTER_EQ}, {"SCMP_CMP_GE", FILTER_GE}, {"SCMP_CMP_GT", FILTER_GT},
	{"SCMP_CMP_LE", FILTER_LE}, {"SCMP_CMP_LT", FILTER_LT},
	{"SCMP_CMP_MASKED_EQ", FILTER_MASKED_EQ}, {"SCMP_CMP_NE", FILTER_NE},
	{0},
};

#define NAMED(constant) {#constant, (int)(constant)}

const struct named_value filter_architecture_names[] = {
	NAMED(SCMP_ARCH_AARCH64), NAMED(SCMP_ARCH_ARM), NAMED(SCMP_ARCH_MIPS),
	NAMED(SCMP_ARCH_MIPS64), NAMED(SCMP_ARCH_MIPS64N32), NAMED(SCMP_ARCH_MIPSEL),
	NAMED(SCMP_ARCH_MIPSEL64), NAMED(SCMP_ARCH_MIPSEL64N32), NAMED(SCMP_ARCH_PARISC),
	NAMED(SCMP_ARCH_PARISC64), NAMED(SCMP_ARCH_PPC), NAMED(SCMP_ARCH_PPC64),
	NAMED(SCMP_ARCH_PPC64LE), NAMED(SCMP_ARCH_RISCV64), NAMED(SCMP_ARCH_S390),
	NAMED(SCMP_ARCH_S390X), NAMED(SCMP_ARCH_X32), NAMED(SCMP_ARCH_X86), NAMED(SCMP_ARCH_X86_64),
	/* Newer than some libseccomp headers. */
	{"SCMP_ARCH_LOONGARCH64", (int)0xc0000102}, {"SCMP_ARCH_M68K", 4},
	{"SCMP_ARCH_SH", 0x4000002a}, {"SCMP_ARCH_SHEB", 0x2a},
	{0},
};

const struct named_value filter_flag_names[] = {
	NAMED(SECCOMP_FILTER_FLAG_TSYNC), NAMED(SECCOMP_FILTER_FLAG_SPEC_ALLOW),
	NAMED(SECCOMP_FILTER_FLAG_LOG), NAMED(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV),
	{0},
};
/* clang-format on */

static const struct json_type action_type = JSON_ENUM("seccomp action", filter_action_names);
static const struct json_type operator_type = JSON_ENUM("seccomp operator", filter_operator_names);
static const struct json_type index_type = JSON_INTEGER(uint32_t, 0, 5);
static const struct json_type errno_type = JSON_INTEGER(uint32_t, 0, UINT16_MAX);
static const struct json_type optional_errno = JSON_OPTIONAL(struct optional_u32, errno_type);

static const struct json_field condition_fields[] = {
	JSON_FIELD(struct filter_condition, index, "index", index_type, JSON_ALWAYS),
	JSON_FIELD(struct filter_condition, value, "value", json_u64, JSON_ALWAYS),
	JSON_FIELD(struct filter_condition, value_two, "valueTwo", json_u64),
	JSON_FIELD(struct filter_condition, op, "op", operator_type, JSON_REQUIRED),
	{0},
};
static const struct json_type condition_type =
	JSON_STRUCT(struct filter_condition, condition_fields);
static const struct json_type conditions_type = JSON_LIST(condition_type);

static const struct json_field rule_fields[] = {
	JSON_FIELD(struct filter_rule, names, "names", json_strings, JSON_ALWAYS),
	JSON_FIELD(struct filter_rule, action, "action", action_type, JSON_REQUIRED),
	JSON_FIELD(struct filter_rule, errno_ret, "errnoRet", optional_errno),
	JSON_FIELD(struct filter_rule, args, "args", conditions_type),
	{0},
};
static const struct json_type rule_type = JSON_STRUCT(struct filter_rule, rule_fields);
static const struct json_type rules_type = JSON_LIST(rule_type);

static const struct json_type architecture_type =
	JSON_ENUM("seccomp architecture", filter_architecture_names);
static const struct json_type architectures_type = JSON_LIST(architecture_type);
static const struct json_type flag_type = JSON_ENUM("seccomp flag", filter_flag_names);
static const struct json_type flags_type = JSON_LIST(flag_type);
static const struct json_type flags_pointer = JSON_POINTER(flags_type);

#define PROFILE(...) JSON_FIELD(struct filter_profile, __VA_ARGS__)
static const struct json_field profile_fields[] = {
	PROFILE(default_action, "defaultAction", action_type),
	PROFILE(default_errno_ret, "defaultErrnoRet", optional_errno),
	PROFILE(architectures, "architectures", architectures_type),
	PROFILE(flags, "flags", flags_pointer),
	PROFILE(listener_path, "listenerPath", json_string),
	PROFILE(listener_metadata, "listenerMetadata", json_string),
	PROFILE(syscalls, "syscalls", rules_type),
	{0},
};
const struct json_type filter_profile_type = JSON_STRUCT(struct filter_profile, profile_fields);

bool filter_profile_notifies(const struct filter_profile *profile)
{
	FOR_EACH(rule, &profile->syscalls)
		if (rule->action == FILTER_NOTIFY)
			return true;
	return false;
}

int filter_profile_validate(const struct filter_profile *profile, struct error *err)
{
	/* The listener is still on its way to the agent when these are called. */
	static const char *const needed[] = {"write", "sendmsg"};

	if (!profile->default_action)
		return fail(err, "defaultAction: missing or empty");
	if (profile->default_action == FILTER_NOTIFY)
		return fail(err, "defaultAction: SCMP_ACT_NOTIFY cannot be used as default action");
	FOR_EACH(rule, &profile->syscalls)
		for (size_t i = 0; rule->action == FILTER_NOTIFY && i < ARRAY_SIZE(needed); i++)
			if (strings_contain(&rule->names, needed[i]))
				return fail(
					err,
					"syscalls[%td]: SCMP_ACT_NOTIFY cannot be used for the %s "
					"syscall",
					rule - profile->syscalls.items, needed[i]);
	if (filter_profile_notifies(profile) && !profile->listener_path)
		return fail(err,
			    "listenerPath: failed to connect with seccomp agent: no path is set");
	return 0;
}
