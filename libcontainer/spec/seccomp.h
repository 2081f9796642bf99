/* A seccomp profile in the OCI format. Enumerations are our own, in the order of the tables. */
#pragma once

#include "spec/process.h"

enum filter_action {
	FILTER_KILL_THREAD = 1,
	FILTER_KILL_PROCESS,
	FILTER_TRAP,
	FILTER_ERRNO,
	FILTER_TRACE,
	FILTER_ALLOW,
	FILTER_LOG,
	FILTER_NOTIFY,
};

enum filter_operator {
	FILTER_NE = 1,
	FILTER_LT,
	FILTER_LE,
	FILTER_EQ,
	FILTER_GE,
	FILTER_GT,
	FILTER_MASKED_EQ,
};

struct filter_condition {
	uint32_t index;
	int op; /* enum filter_operator */
	uint64_t value;
	uint64_t value_two;
};

struct filter_rule {
	struct strings names;
	int action; /* enum filter_action */
	struct optional_u32 errno_ret;
	struct {
		LIST_OF(struct filter_condition);
	} args;
};

struct filter_profile {
	int default_action;
	struct optional_u32 default_errno_ret;
	struct constants architectures; /* AUDIT_ARCH_*, as libseccomp numbers them */
	struct constants *flags;	/* SECCOMP_FILTER_FLAG_*; NULL is not the empty list */
	const char *listener_path;
	const char *listener_metadata;
	struct {
		LIST_OF(struct filter_rule);
	} syscalls;
};

extern const struct json_type filter_profile_type;
extern const struct named_value filter_action_names[], filter_operator_names[],
	filter_architecture_names[], filter_flag_names[];

/* Whether any rule hands calls to a listener. */
bool filter_profile_notifies(const struct filter_profile *profile);

/* The checks that the types cannot make. Errors begin with the field's name. */
int filter_profile_validate(const struct filter_profile *profile, struct error *err);
