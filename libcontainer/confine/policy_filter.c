#include "confine/policy_filter.h"

#include <stdlib.h>

#include "base/embed.h"
#include "confine/config_filter.h"
#include "confine/syscall_table.h"

/* Calls are numbered from 0, and 32-bit ARM has a few more of its own. */
#define NUMBERS 600
#define ARM_PRIVATE_FIRST 0xf0001
#define ARM_PRIVATE_COUNT 6

EMBED_FILE(strict_profile_text, "seccomp-profiles/strict.json");
EMBED_FILE(untrusted_profile_text, "seccomp-profiles/untrusted.json");

static const struct pair profiles[] = {
	{"strict", strict_profile_text},
	{"untrusted", untrusted_profile_text},
};

/* The calls whose only condition is on the set-uid and set-gid bits of a mode. */
static const char *const mode_calls[] = {
	"chmod", "creat", "fchmod", "fchmodat", "fchmodat2", "mknod", "mknodat", "open", "openat",
};

/* One name of one rule. */
struct mention {
	const char *name;
	const struct filter_rule *rule;
};

struct policy_filter {
	struct filter_profile profile;
	struct strings allowed; /* whatever the profile says */
	struct {
		LIST_OF(struct mention);
	} mentions; /* by name, and then from the last rule to the first */
};

const char *policy_profile_text(const char *name, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names = {0};

	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
		if (text_equal(profiles[i].key, name))
			return profiles[i].value;
		strings_add(&arena, &names, profiles[i].key);
	}
	error_set(err, EINVAL, "no profile is named \"%s\"; the nearest is \"%s\"", name,
		  text_nearest(&names, name));
	return NULL;
}

static int compare_mentions(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : (a->rule < b->rule) - (a->rule > b->rule);
}

static int index_rules(struct arena *arena, struct policy_filter *filter, struct error *err)
{
	FOR_EACH(rule, &filter->profile.syscalls) {
		FOR_EACH(condition, &rule->args)
			if (condition->op != FILTER_MASKED_EQ || condition->value > UINT32_MAX ||
			    condition->value_two & ~condition->value)
				return fail(err, "syscalls[%td]: not a masked 32-bit comparison",
					    rule - filter->profile.syscalls.items);
		FOR_EACH(name, &rule->names)
			*list_add(arena, &filter->mentions) = (struct mention){*name, rule};
	}
	if (filter->mentions.items)
		qsort(filter->mentions.items, filter->mentions.count, sizeof(struct mention),
		      compare_mentions);
	return 0;
}

/* The name of a call that only another architecture has is fine: one policy serves many hosts. */
static int check_allowed_name(struct arena *arena, const char *name, struct error *err)
{
	struct strings known = {0};

	if (libseccomp.seccomp_syscall_resolve_name_arch(SCMP_ARCH_NATIVE, name) != __NR_SCMP_ERROR)
		return 0;
	for (uint32_t number = 0; number < NUMBERS; number++) {
		const char *candidate = syscall_name(arena, SCMP_ARCH_NATIVE, number);

		if (candidate)
			strings_add(arena, &known, candidate);
	}
	if (strings_contain(&known, name))
		return 0;
	return fail(err, "allow: no system call is named \"%s\"; the nearest is \"%s\"", name,
		    text_nearest(&known, name));
}

static int check_architecture(struct error *err)
{
	switch (libseccomp.seccomp_arch_native()) {
	case SCMP_ARCH_X86_64:
	case SCMP_ARCH_AARCH64:
	case SCMP_ARCH_RISCV64:
		return 0;
	default:
		return fail_code(err, ENOTSUP,
				 "the profiles hold constants of x86-64, arm64 and riscv64 alone");
	}
}

struct policy_filter *policy_filter_compile(struct arena *arena,
					    const struct syscall_policy *policy, struct error *err)
{
	struct policy_filter *filter = arena_new(arena, struct policy_filter);
	const char *text = policy_profile_text(policy->profile, err);

	if (!text || check_architecture(err) < 0 ||
	    json_decode_text(arena, text, strlen(text), &filter_profile_type, &filter->profile,
			     err) < 0 ||
	    index_rules(arena, filter, err) < 0)
		return NULL;
	FOR_EACH(name, &policy->allow) {
		if (check_allowed_name(arena, *name, err) < 0)
			return NULL;
		strings_add(arena, &filter->allowed, *name);
	}
	for (size_t i = 0; policy->allow_set_id && i < ARRAY_SIZE(mode_calls); i++)
		strings_add(arena, &filter->allowed, mode_calls[i]);
	return filter;
}

void policy_filter_edges(struct arena *arena, struct ids *edges)
{
	for (uint32_t i = 0; i <= NUMBERS; i++)
		*list_add(arena, edges) = i;
	for (uint32_t i = 0; i <= ARM_PRIVATE_COUNT; i++)
		*list_add(arena, edges) = ARM_PRIVATE_FIRST + i;
}

static struct decision *decide_rule(struct decisions *all, const struct filter_rule *rule,
				    struct decision *below, struct decision *otherwise)
{
	struct decision *decision =
		decide_stacked(all, below, filter_verdict(rule->action, rule->errno_ret));

	for (size_t i = rule->args.count; i-- > 0;) {
		const struct filter_condition *condition = &rule->args.items[i];
		/* The low word comes first on the architectures that check_architecture() takes. */
		uint32_t offset =
			offsetof(struct seccomp_data, args) + condition->index * sizeof(uint64_t);
		struct test test = {{offset, condition->value}, BPF_JEQ, condition->value_two};

		decision = decide_test(all, test, decision, otherwise);
	}
	return decision;
}

static size_t first_mention(const struct policy_filter *filter, const char *name)
{
	size_t low = 0, high = filter->mentions.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(filter->mentions.items[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct decision *policy_filter_decide(const struct policy_filter *filter, struct decisions *all,
				      uint32_t architecture, uint32_t number,
				      struct decision *below)
{
	const struct filter_profile *profile = &filter->profile;
	uint32_t verdict = filter_verdict(profile->default_action, profile->default_errno_ret);
	const char *name = syscall_name(all->arena, architecture, number);
	struct decision *decision;

	if (architecture == SCMP_ARCH_X86_64 && number >= X32_FIRST_SYSCALL && number <= INT32_MAX)
		return decide_verdict(all, SECCOMP_RET_KILL_PROCESS);
	if (name && strings_contain(&filter->allowed, name))
		return below;
	if (!name || number > NEWEST_JUDGED_SYSCALL)
		verdict = VERDICT_ERRNO(ENOSYS);
	decision = decide_stacked(all, below, verdict);
	if (!name)
		return decision;
	for (size_t i = first_mention(filter, name);
	     i < filter->mentions.count && text_equal(filter->mentions.items[i].name, name); i++)
		decision = decide_rule(all, filter->mentions.items[i].rule, below, decision);
	return decision;
}
