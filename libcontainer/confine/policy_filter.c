#include "confine/policy_filter.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/embed.h"
#include "confine/config_filter.h"
#include "confine/set_id_calls.h"
#include "confine/syscall_table.h"
#include "confine/watched_calls.h"

/* Calls are numbered from 0, and 32-bit ARM has a few more of its own. */
#define NUMBERS 600
#define ARM_PRIVATE_FIRST 0xf0001
#define ARM_PRIVATE_COUNT 6

#define NUMBER_OF_CLONE3 435 /* of Linux 5.3; the same everywhere */

EMBED_FILE(strict_profile_text, "seccomp-profiles/strict.json");
EMBED_FILE(untrusted_profile_text, "seccomp-profiles/untrusted.json");
EMBED_FILE(runsc_profile_text, "seccomp-profiles/runsc.json");

static const struct pair profiles[] = {
	{"strict", strict_profile_text},
	{"untrusted", untrusted_profile_text},
	{"runsc", runsc_profile_text}, /* for gVisor itself; no policy can name it */
};

/* One name of one rule. */
struct mention {
	const char *name;
	const struct filter_rule *rule;
};

struct policy_filter {
	struct filter_profile profile;
	const struct syscall_policy *policy;
	enum listening listening;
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
					    const struct syscall_policy *policy,
					    enum listening listening, struct error *err)
{
	struct policy_filter *filter = arena_new(arena, struct policy_filter);
	const char *text = policy_profile_text(policy->profile, err);

	if (!text || check_architecture(err) < 0 ||
	    json_decode_text(arena, text, strlen(text), &filter_profile_type, &filter->profile,
			     err) < 0 ||
	    index_rules(arena, filter, err) < 0)
		return NULL;
	FOR_EACH(name, &policy->allow)
		if (check_allowed_name(arena, *name, err) < 0)
			return NULL;
	filter->policy = policy;
	filter->listening = listening;
	return filter;
}

void policy_filter_edges(struct arena *arena, struct ids *edges)
{
	for (uint32_t i = 0; i <= NUMBERS; i++)
		*list_add(arena, edges) = i;
	for (uint32_t i = 0; i <= ARM_PRIVATE_COUNT; i++)
		*list_add(arena, edges) = ARM_PRIVATE_FIRST + i;
}

/* The low word comes first on the architectures that check_architecture() takes. */
static struct test masked_equal(uint32_t argument, uint32_t mask, uint32_t value)
{
	uint32_t offset = offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t);

	return (struct test){{offset, mask}, BPF_JEQ, value};
}

/* One call, as it is being decided. */
struct judged_call {
	const char *name; /* or NULL */
	uint32_t number;
	struct decision *below;
};

/*
 * Programs expect ENOSYS from the newer calls, and some try one for each file or thread, where the
 * listener's answer would slow them. After the EINTR that a signal can make of the wait, libc would
 * not do without clone3.
 */
static bool is_reported(const struct policy_filter *filter, uint32_t number, uint32_t verdict)
{
	if (filter->listening < LISTEN_FOR_DENIALS || !verdict_is_errno(verdict) ||
	    number == NUMBER_OF_CLONE3)
		return false;
	return filter->listening == LISTEN_FOR_EVERY_DENIAL || number < NUMBER_OF_CLONE3 ||
	       verdict != VERDICT_ERRNO(ENOSYS);
}

/*
 * Learning opens nothing that guards the host's files, and nothing that `allow` could not open. A
 * raw socket would only get the same EPERM from the kernel.
 */
static bool is_waived(const struct syscall_policy *policy, const char *name, uint32_t verdict)
{
	return policy->learn && name && !set_id_call_number(name) &&
	       !policy_filter_withholds(policy, name) &&
	       !(text_equal(name, "socket") && verdict == VERDICT_ERRNO(EPERM));
}

/* Lays a verdict of the profile's over the config's. */
static struct decision *decide_ours(const struct policy_filter *filter, struct decisions *all,
				    const struct judged_call *call, uint32_t verdict)
{
	if (is_reported(filter, call->number, verdict))
		verdict |= MARK_REPORTED |
			   (is_waived(filter->policy, call->name, verdict) ? MARK_WAIVED : 0);
	return decide_stacked(all, call->below, verdict);
}

static struct decision *decide_rule(struct decisions *all, const struct filter_rule *rule,
				    struct decision *decision, struct decision *otherwise)
{
	for (size_t i = rule->args.count; i-- > 0;) {
		const struct filter_condition *condition = &rule->args.items[i];
		struct test test =
			masked_equal(condition->index, condition->value, condition->value_two);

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

bool policy_filter_withholds(const struct syscall_policy *policy, const char *name)
{
	return policy->judge_set_id &&
	       (text_equal(name, "openat2") || text_equal(name, "io_uring_setup"));
}

static bool is_opened(const struct syscall_policy *policy, const char *name)
{
	int number = set_id_call_number(name);

	if (policy->allow_set_id && number && set_id_call(number)->mode >= 0)
		return true;
	return strings_contain(&policy->allow, name) && !policy_filter_withholds(policy, name);
}

static struct decision *decide_by_profile(const struct policy_filter *filter, struct decisions *all,
					  const struct judged_call *call)
{
	const struct filter_profile *profile = &filter->profile;
	uint32_t verdict = filter_verdict(profile->default_action, profile->default_errno_ret);
	struct decision *decision;

	if (call->number > NEWEST_JUDGED_SYSCALL)
		verdict = VERDICT_ERRNO(ENOSYS);
	decision = decide_ours(filter, all, call, verdict);
	for (size_t i = first_mention(filter, call->name);
	     i < filter->mentions.count && text_equal(filter->mentions.items[i].name, call->name);
	     i++) {
		const struct filter_rule *rule = filter->mentions.items[i].rule;

		verdict = filter_verdict(rule->action, rule->errno_ret);
		decision =
			decide_rule(all, rule, decide_ours(filter, all, call, verdict), decision);
	}
	return decision;
}

/*
 * Every login tries the audit socket. It does without after this error, but not after EINTR.
 * Browsers and all else with libudev try that of device events, and do without it too. It stays
 * shut while learning, or the policy that is suggested would open every family for its sake.
 */
static struct decision *spare_netlink(const struct policy_filter *filter, struct decisions *all,
				      struct decision *below, struct decision *usual)
{
	const uint32_t absent = VERDICT_ERRNO(EPROTONOSUPPORT);
	struct decision *netlink = decide_test(all, masked_equal(2, UINT32_MAX, NETLINK_AUDIT),
					       decide_stacked(all, below, absent), usual);

	if (filter->policy->learn)
		netlink = decide_test(all, masked_equal(2, UINT32_MAX, NETLINK_KOBJECT_UEVENT),
				      decide_stacked(all, below, absent | MARK_REPORTED), netlink);
	return decide_test(all, masked_equal(0, UINT32_MAX, AF_NETLINK), netlink, usual);
}

/* The listener is asked about a set-id mode. With none to ask, the mode is refused. */
static struct decision *guard_set_id(const struct policy_filter *filter, struct decisions *all,
				     int number, struct decision *usual)
{
	const struct set_id_call *call = set_id_call(number);
	uint32_t verdict =
		filter->listening ? SECCOMP_RET_USER_NOTIF | number : VERDICT_ERRNO(EPERM);
	struct decision *guarded = decide_stacked(all, usual, verdict);

	if (call->kind == SET_ID_LANDLOCK) /* with a flag it only asks for a version */
		return decide_test(all, masked_equal(call->flags, UINT32_MAX, 0),
				   filter->listening ? guarded : usual, usual);
	if (call->kind == SET_ID_OPEN && call->flags >= 0)
		guarded = decide_test(
			all, masked_equal(call->flags, O_CREAT | (O_TMPFILE & ~O_DIRECTORY), 0),
			usual, guarded);
	return decide_test(all, masked_equal(call->mode, S_ISUID | S_ISGID, 0), usual, guarded);
}

/*
 * The kernel allows a process one listener, but only while that is open. Were ours closed, the
 * workload's own would be asked in its place, and could let every such call go on.
 */
static struct decision *forbid_listener(const struct policy_filter *filter, struct decisions *all,
					struct decision *usual)
{
	uint32_t verdict = VERDICT_HAS_LISTENER;

	/* It is worth a report where the policy could do without ours. */
	if (filter->listening >= LISTEN_FOR_DENIALS && !filter->policy->judge_set_id)
		verdict |= MARK_REPORTED;
	return decide_test(all, masked_equal(1, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0), usual,
			   decide_stacked(all, usual, verdict));
}

static struct decision *if_null(struct decisions *all, uint32_t argument, struct decision *yes,
				struct decision *no)
{
	struct test low = masked_equal(argument, UINT32_MAX, 0);
	struct test high = low;

	high.operand.offset += sizeof(uint32_t);
	return decide_test(all, low, decide_test(all, high, yes, no), no);
}

/*
 * A limit of 0 would start the host's crash handler again. Programs that hold keys set that, and
 * stop if they cannot, so the call succeeds and changes nothing: they leave no core either way.
 */
static struct decision *pin_core_limit(struct decisions *all, const char *name,
				       struct decision *usual)
{
	struct decision *ignored = decide_stacked(all, usual, VERDICT_ERRNO(0));
	struct decision *refused = decide_stacked(all, usual, VERDICT_ERRNO(EPERM));

	if (text_equal(name, "setrlimit"))
		return decide_test(all, masked_equal(0, UINT32_MAX, RLIMIT_CORE), ignored, usual);
	if (!text_equal(name, "prlimit64"))
		return usual;
	return decide_test(all, masked_equal(1, UINT32_MAX, RLIMIT_CORE),
			   if_null(all, 2, usual, if_null(all, 3, ignored, refused)), usual);
}

/* The error is that of an empty pool, after which programs take ordinary pages. */
static struct decision *deny_huge_pages(struct decisions *all, uint32_t architecture,
					const char *name, struct decision *usual)
{
	static const struct {
		const char *name;
		uint32_t argument, flag;
	} calls[] = {
		{"mmap", 3, MAP_HUGETLB},
		{"mmap2", 3, MAP_HUGETLB},
		{"memfd_create", 1, MFD_HUGETLB},
		{"shmget", 2, SHM_HUGETLB},
	};

	if (architecture == SCMP_ARCH_X86 && text_equal(name, "mmap")) /* it takes a structure */
		return usual;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (text_equal(name, calls[i].name))
			return decide_test(all, masked_equal(calls[i].argument, calls[i].flag, 0),
					   usual,
					   decide_stacked(all, usual, VERDICT_ERRNO(ENOMEM)));
	return usual;
}

struct decision *policy_filter_decide(const struct policy_filter *filter, struct decisions *all,
				      uint32_t architecture, uint32_t number,
				      struct decision *below)
{
	const struct syscall_policy *policy = filter->policy;
	struct judged_call call = {syscall_name(all->arena, architecture, number), number, below};
	struct decision *decision;

	if (architecture == SCMP_ARCH_X86_64 && number >= X32_FIRST_SYSCALL && number <= INT32_MAX)
		return decide_verdict(all, SECCOMP_RET_KILL_PROCESS);
	if (!call.name)
		return decide_ours(filter, all, &call, VERDICT_ERRNO(ENOSYS));
	if (architecture != libseccomp.seccomp_arch_native() && !policy->allow_32bit)
		call.below = decide_stacked(all, below, VERDICT_OTHER_ABI);
	else if (policy->learn && filter->listening && watched_call_number(call.name))
		call.below =
			decide_stacked(all, below, VERDICT_WATCHED(watched_call_number(call.name)));
	decision =
		is_opened(policy, call.name) ? call.below : decide_by_profile(filter, all, &call);
	if (policy->pins_core_limit && !is_opened(policy, call.name))
		decision = pin_core_limit(all, call.name, decision);
	if (policy->no_huge_pages)
		decision = deny_huge_pages(all, architecture, call.name, decision);
	if (policy->judge_set_id && set_id_call_number(call.name))
		return guard_set_id(filter, all, set_id_call_number(call.name), decision);
	if (filter->listening && text_equal(call.name, "seccomp"))
		return forbid_listener(filter, all, decision);
	if (filter->listening >= LISTEN_FOR_DENIALS && text_equal(call.name, "socket") &&
	    !is_opened(policy, call.name))
		return spare_netlink(filter, all, below, decision);
	return decision;
}
