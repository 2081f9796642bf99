/* A compiled filter agrees with its profile, for every call number. */
#include "test.h"

#include <glob.h>
#include <stdlib.h>

#include "confine/config_filter.h"
#include "confine/filter_compile.h"
#include "confine/policy_filter.h"
#include "confine/syscall_table.h"

#define NUMBERS 1100

static const struct syscall_policy no_policy;

static uint64_t next_random(void)
{
	static uint64_t state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

static struct bpf_program compile(struct arena *arena, const struct filter_profile *profile,
				  const struct syscall_policy *policy)
{
	struct error error, *err = &error;
	struct bpf_program program = {0};

	assert_succeeds(filter_compile(arena, profile, policy, false, &program, err));
	return program;
}

static struct filter_profile *parse(struct arena *arena, const char *json)
{
	struct filter_profile *profile = arena_new(arena, struct filter_profile);
	struct error error, *err = &error;

	assert_succeeds(
		json_decode_text(arena, json, strlen(json), &filter_profile_type, profile, err));
	return profile;
}

static bool holds(const struct filter_condition *condition, const struct seccomp_data *call)
{
	uint64_t argument = call->args[condition->index], value = condition->value;
	const bool results[] = {
		[FILTER_NE] = argument != value,
		[FILTER_LT] = argument<
			value, [FILTER_LE] = argument <= value, [FILTER_EQ] = argument == value,
			[FILTER_GE] = argument >= value, [FILTER_GT] = argument>
			value,
		[FILTER_MASKED_EQ] = (argument & value) == condition->value_two,
	};

	return results[condition->op];
}

static bool matches(const struct filter_rule *rule, const struct seccomp_data *call)
{
	size_t held = 0;
	unsigned arguments = 0;

	FOR_EACH(condition, &rule->args) {
		held += holds(condition, call);
		arguments |= 1U << condition->index;
	}
	return (size_t)__builtin_popcount(arguments) < rule->args.count ? held > 0
									: held == rule->args.count;
}

/* The profile read naively, for one call number: the rules that name it. */
struct naming_rules {
	LIST_OF(const struct filter_rule *);
};

static struct naming_rules rules_naming(struct arena *arena, const struct filter_profile *profile,
					const char *name)
{
	struct naming_rules rules = {0};

	FOR_EACH(rule, &profile->syscalls)
		if (name && strings_contain(&rule->names, name))
			*list_add(arena, &rules) = rule;
	return rules;
}

static uint32_t first_match(const struct naming_rules *rules, const struct seccomp_data *call,
			    uint32_t otherwise)
{
	FOR_EACH(rule, rules)
		if (matches(*rule, call))
			return filter_verdict((*rule)->action, (*rule)->errno_ret);
	return otherwise;
}

/* Arguments on and beside the values that the rules name, with and without high bits. */
static void pick_arguments(const struct naming_rules *rules, struct seccomp_data *call)
{
	static const uint64_t offsets[] = {0, 0, 0, 0, 0, 1, -1, 1ULL << 32, -(1ULL << 32), 8};

	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++)
		call->args[i] = next_random() >> next_random() % 64;
	for (int round = 0; rules->count && round < 2; round++) {
		const struct filter_rule *rule = rules->items[next_random() % rules->count];

		FOR_EACH(condition, &rule->args)
			if (next_random() % 4)
				call->args[condition->index] =
					(condition->op == FILTER_MASKED_EQ ? condition->value_two
									   : condition->value) +
					offsets[next_random() % ARRAY_SIZE(offsets)];
	}
}

static int trials(const struct naming_rules *rules)
{
	FOR_EACH(rule, rules)
		if ((*rule)->args.count)
			return 2000;
	return 2;
}

static int newest_call(const struct filter_profile *profile)
{
	int newest = 0;

	FOR_EACH(rule, &profile->syscalls) {
		FOR_EACH(name, &rule->names) {
			int call = libseccomp.seccomp_syscall_resolve_name_arch(0, *name);

			newest = call > newest ? call : newest;
		}
	}
	return newest;
}

static void expect(uint32_t got, uint32_t expected, const struct seccomp_data *call)
{
	if (got != expected)
		print_error("call %d(%#llx, %#llx, %#llx)\n", call->nr, call->args[0],
			    call->args[1], call->args[2]);
	assert_int_equal(got, expected);
}

static uint32_t stacked(uint32_t older, uint32_t newer)
{
	return (int32_t)(older & SECCOMP_RET_ACTION_FULL) <
			       (int32_t)(newer & SECCOMP_RET_ACTION_FULL)
		       ? older
		       : newer;
}

/* Alone, and below `strict` as the kernel would stack the two. */
static void check_config_profile(const struct filter_profile *profile)
{
	AUTO_FREE struct arena arena = {0};
	const struct syscall_policy strict = {.profile = "strict"};
	struct bpf_program alone = compile(&arena, profile, &no_policy);
	struct bpf_program ours = compile(&arena, NULL, &strict);
	struct bpf_program both = compile(&arena, profile, &strict);
	uint32_t otherwise = filter_verdict(profile->default_action, profile->default_errno_ret);
	int newest = profile->default_action == FILTER_ALLOW ? NUMBERS : newest_call(profile);
	struct seccomp_data call = {.arch = libseccomp.seccomp_arch_native()};

	for (; call.nr < NUMBERS; call.nr++) {
		const char *name = syscall_name(&arena, call.arch, call.nr);
		bool known = name && libseccomp.seccomp_syscall_resolve_name_arch(0, name) >= 0;
		struct naming_rules rules = rules_naming(&arena, profile, known ? name : NULL);

		for (int i = trials(&rules); i > 0; i--) {
			uint32_t expected;

			pick_arguments(&rules, &call);
			expected = call.nr > newest ? VERDICT_ERRNO(ENOSYS)
						    : first_match(&rules, &call, otherwise);
			expect(bpf_run(&alone, &call), expected, &call);
			expect(bpf_run(&both, &call), stacked(expected, bpf_run(&ours, &call)),
			       &call);
		}
	}
}

TEST(recorded_profiles_agree_with_their_filters)
{
	struct strings checked = {0};
	glob_t files;

	assert_int_equal(glob(SOURCE_FILE("tests/data/engines/*.config.json"), 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct spec spec = {0};
		const char *json;

		assert_succeeds(
			json_decode_file(arena, -1, files.gl_pathv[i], &spec_type, &spec, err));
		if (!spec.platform.seccomp)
			continue;
		json = json_encode_text(arena, &filter_profile_type, spec.platform.seccomp, NULL)
			       .data;
		if (strings_contain(&checked, json))
			continue;
		strings_add(arena, &checked, json);
		check_config_profile(spec.platform.seccomp);
	}
	globfree(&files);
	assert_true(checked.count >= 3);
}

/* One rule a call, so that no two overlap. */
static struct filter_profile *random_profile(struct arena *arena, unsigned calls)
{
	struct filter_profile *profile = arena_new(arena, struct filter_profile);

	profile->default_action = next_random() % 2 ? FILTER_ALLOW : FILTER_ERRNO;
	for (unsigned number = 0; number < calls; number++) {
		const char *name = syscall_name(arena, 0, number);
		struct filter_rule *rule;

		if (!name || next_random() % 4 == 0)
			continue;
		rule = list_add(arena, &profile->syscalls);
		strings_add(arena, &rule->names, name);
		rule->action = 1 + next_random() % FILTER_NOTIFY;
		rule->errno_ret = (struct optional_u32){next_random() % 100, next_random() % 2};
		for (uint32_t index = 0; index < 6; index++) {
			uint64_t value = next_random() >> next_random() % 64 | 1;

			if (next_random() % 6 == 0)
				*list_add(arena, &rule->args) = (struct filter_condition){
					index, 1 + next_random() % FILTER_MASKED_EQ, value,
					next_random() & value};
		}
	}
	return profile;
}

TEST(random_profiles_agree_with_their_filters)
{
	assert_succeeds(libseccomp_load(err));
	/* The long ones need jumps of more than 255 instructions. */
	for (unsigned calls = 20; calls < 280; calls += 50)
		check_config_profile(random_profile(arena, calls));
}

TEST(conditions_on_one_argument_are_alternatives)
{
	check_config_profile(parse(
		arena, "{\"defaultAction\": \"SCMP_ACT_ALLOW\", \"syscalls\": [{\"names\": "
		       "[\"no_such_call\", \"kill\"], \"action\": \"SCMP_ACT_TRAP\", \"args\": ["
		       "{\"index\": 1, \"op\": \"SCMP_CMP_EQ\", \"value\": 9},"
		       "{\"index\": 1, \"op\": \"SCMP_CMP_EQ\", \"value\": 15}]}]}"));
}

TEST(built_in_profiles_agree_with_their_filters)
{
	static const char *const names[] = {"strict", "untrusted"};

	for (size_t n = 0; n < ARRAY_SIZE(names); n++) {
		struct bpf_program program =
			compile(arena, NULL, &(struct syscall_policy){.profile = names[n]});
		struct filter_profile *profile = parse(arena, policy_profile_text(names[n], err));
		struct seccomp_data call = {.arch = libseccomp.seccomp_arch_native()};

		for (; call.nr < NUMBERS; call.nr++) {
			const char *name = syscall_name(arena, call.arch, call.nr);
			struct naming_rules rules = rules_naming(arena, profile, name);
			int code = name && call.nr <= NEWEST_JUDGED_SYSCALL ? EPERM : ENOSYS;

			for (int i = trials(&rules); i > 0; i--) {
				pick_arguments(&rules, &call);
				expect(bpf_run(&program, &call),
				       first_match(&rules, &call, VERDICT_ERRNO(code)), &call);
			}
		}
	}
}

#ifdef __x86_64__
static uint32_t verdict(const struct bpf_program *program, uint32_t architecture, int number,
			uint64_t argument)
{
	return bpf_run(program, &(struct seccomp_data){number, architecture, 0, {argument}});
}

TEST(other_abis_follow_the_config_and_the_policy)
{
	enum {
		X86_GETPID = 20,
		X86_SOCKETCALL = 102,
		X86_SOCKET = 359,
		X32_GETPID = X32_FIRST_SYSCALL + 39
	};
	static const char format[] =
		"{\"defaultAction\": \"SCMP_ACT_ERRNO\", \"architectures\": [%s],"
		"\"syscalls\": [{\"names\": [\"getpid\", \"socket\", \"chroot\", "
		"\"gettid\"], \"action\": \"SCMP_ACT_ALLOW\"}]}";
	struct filter_profile *native = parse(arena, arena_printf(arena, format, ""));
	struct filter_profile *all = parse(
		arena, arena_printf(arena, format,
				    "\"SCMP_ARCH_X86\", \"SCMP_ARCH_X32\", \"SCMP_ARCH_ARM\""));
	struct syscall_policy strict = {.profile = "strict"};
	struct bpf_program program = compile(arena, all, &no_policy);

	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_GETPID, 0), SECCOMP_RET_ALLOW);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_SOCKETCALL, 1), SECCOMP_RET_ALLOW);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_SOCKETCALL, 2), VERDICT_ERRNO(EPERM));
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, 1000, 0), VERDICT_ERRNO(ENOSYS));
	assert_int_equal(verdict(&program, SCMP_ARCH_X86_64, X32_GETPID, 0), SECCOMP_RET_ALLOW);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86_64, X32_FIRST_SYSCALL, 0),
			 VERDICT_ERRNO(EPERM));
	assert_int_equal(verdict(&program, SCMP_ARCH_PPC, 20, 0), SECCOMP_RET_KILL_THREAD);

	program = compile(arena, native, &no_policy);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_GETPID, 0), SECCOMP_RET_KILL_THREAD);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86_64, X32_GETPID, 0),
			 SECCOMP_RET_KILL_THREAD);

	program = compile(arena, all, &strict);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_GETPID, 0), SECCOMP_RET_KILL_PROCESS);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86_64, X32_GETPID, 0),
			 SECCOMP_RET_KILL_PROCESS);

	strict.allow_32bit = true;
	program = compile(arena, all, &strict);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_GETPID, 0), SECCOMP_RET_ALLOW);
	program = compile(arena, NULL, &strict);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_SOCKET, 1), SECCOMP_RET_ALLOW);
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_SOCKET, 17), VERDICT_ERRNO(EPERM));
	/* It would hide a socket's family in memory, where no filter can look. */
	assert_int_equal(verdict(&program, SCMP_ARCH_X86, X86_SOCKETCALL, 1), VERDICT_ERRNO(EPERM));
	assert_int_equal(verdict(&program, SCMP_ARCH_X86_64, X32_GETPID, 0),
			 SECCOMP_RET_KILL_PROCESS);
}
#else
TEST(other_abis_follow_the_config_and_the_policy)
{
	print_message("the numbers in this test are those of x86\n");
	skip();
}
#endif

TEST(a_filter_that_is_too_long_is_refused)
{
	struct filter_profile profile = {.default_action = FILTER_ALLOW};
	struct bpf_program program;

	assert_succeeds(libseccomp_load(err));
	for (unsigned number = 0; number < 180; number++) {
		struct filter_rule *rule = list_add(arena, &profile.syscalls);
		const char *name = syscall_name(arena, 0, number);

		strings_add(arena, &rule->names, name ? name : "");
		rule->action = FILTER_TRAP;
		for (uint32_t index = 0; index < 6; index++)
			*list_add(arena, &rule->args) =
				(struct filter_condition){index, FILTER_EQ, next_random()};
	}
	assert_fails_with(filter_compile(arena, &profile, &no_policy, false, &program, err),
			  "the kernel takes 4096");
}

RUN_TESTS(cmocka_unit_test(recorded_profiles_agree_with_their_filters),
	  cmocka_unit_test(random_profiles_agree_with_their_filters),
	  cmocka_unit_test(conditions_on_one_argument_are_alternatives),
	  cmocka_unit_test(built_in_profiles_agree_with_their_filters),
	  cmocka_unit_test(other_abis_follow_the_config_and_the_policy),
	  cmocka_unit_test(a_filter_that_is_too_long_is_refused))
