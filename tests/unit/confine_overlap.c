/*
 * Where rules overlap, the format does not say which one decides: libseccomp does, as under runc.
 * So on seeded random profiles our program must agree with the one that libseccomp exports.
 * REDOUBT_PROFILES sets how many are tried.
 */
#include "test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "confine/config_filter.h"
#include "confine/filter_compile.h"
#include "confine/syscall_table.h"

#define PICK(array) ((array)[next_random() % ARRAY_SIZE(array)])
#define ARGUMENTS_USED 3

/* Few of each, so that rules meet. Some of the calls are multiplexed on x86. */
static const char *const names[] = {"read",   "kill",	    "ioctl",  "socket",	 "connect",
				    "shmget", "socketcall", "fchmod", "openat2", "chown32"};
static const uint64_t values[] = {
	0, 1, 2, 3, 8, 0xff, UINT32_MAX, 1ULL << 32, (1ULL << 32) + 2, 3ULL << 32, UINT64_MAX};
static const uint32_t other_architectures[] = {SCMP_ARCH_X86, SCMP_ARCH_X32, SCMP_ARCH_ARM};

static uint64_t generator;

static uint64_t next_random(void)
{
	generator ^= generator << 13;
	generator ^= generator >> 7;
	generator ^= generator << 17;
	return generator >> 8;
}

static void add_random_rule(struct arena *arena, struct filter_profile *profile, size_t calls)
{
	struct filter_rule *rule = list_add(arena, &profile->syscalls);

	strings_add(arena, &rule->names, names[next_random() % calls]);
	rule->action = 1 + next_random() % FILTER_LOG;
	rule->errno_ret = (struct optional_u32){1 + next_random() % 3, next_random() % 2};
	for (size_t left = next_random() % 8 ? 1 + next_random() % 3 : 0; left > 0; left--) {
		struct filter_condition *condition = list_add(arena, &rule->args);

		condition->index = next_random() % ARGUMENTS_USED;
		condition->op = 1 + next_random() % FILTER_MASKED_EQ;
		condition->value = PICK(values);
		condition->value_two = PICK(values);
	}
}

static struct filter_profile random_profile(struct arena *arena, unsigned seed)
{
	struct filter_profile profile = {0};
	size_t calls;

	generator = 0x9e3779b97f4a7c15 * seed;
	calls = 1 + next_random() % ARRAY_SIZE(names);
	profile.default_action = next_random() % 2 ? FILTER_ALLOW : FILTER_ERRNO;
	*list_add(arena, &profile.architectures) = (int)libseccomp.seccomp_arch_native();
	for (size_t i = 0; i < ARRAY_SIZE(other_architectures); i++)
		if (next_random() % 3 == 0)
			*list_add(arena, &profile.architectures) = (int)other_architectures[i];
	for (size_t left = 2 + next_random() % 10; left > 0; left--)
		add_random_rule(arena, &profile, calls);
	return profile;
}

/* As runc adds a rule: where an argument has two conditions, each is a rule of its own. */
static bool add_as_runc(scmp_filter_ctx context, const struct filter_rule *rule)
{
	uint32_t verdict = filter_verdict(rule->action, rule->errno_ret);
	int call = libseccomp.seccomp_syscall_resolve_name_arch(0, rule->names.items[0]);
	struct scmp_arg_cmp list[ARGUMENTS_USED];
	unsigned uses[ARGUMENTS_USED] = {0}, count = 0;
	bool apart = false, added = true;

	FOR_EACH(condition, &rule->args) {
		apart |= uses[condition->index]++ > 0;
		list[count++] = (struct scmp_arg_cmp){condition->index, condition->op,
						      condition->value, condition->value_two};
	}
	if (!apart)
		return libseccomp.seccomp_rule_add_array(context, verdict, call, count, list) == 0;
	for (unsigned i = 0; added && i < count; i++)
		added = libseccomp.seccomp_rule_add_array(context, verdict, call, 1, list + i) == 0;
	return added;
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* libseccomp loses a few nodes of some profiles. The runtime calls it only in a child. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:libseccomp.so\n";
}
#endif

/* Empty where libseccomp refuses the profile. */
static struct bpf_program exported(struct arena *arena, const struct filter_profile *profile)
{
	uint32_t otherwise = filter_verdict(profile->default_action, profile->default_errno_ret);
	scmp_filter_ctx context = libseccomp.seccomp_init(otherwise);
	AUTO_CLOSE int fd = memfd_create("program", 0);
	struct text bytes = {.arena = arena};
	struct error error, *err = &error;
	bool sound = true;

	FOR_EACH(architecture, &profile->architectures)
		libseccomp.seccomp_arch_add(context, (uint32_t)*architecture);
	FOR_EACH(rule, &profile->syscalls)
		if (sound && filter_verdict(rule->action, rule->errno_ret) != otherwise)
			sound = add_as_runc(context, rule);
	if (sound && libseccomp.seccomp_export_bpf(context, fd) == 0 && lseek(fd, 0, SEEK_SET) == 0)
		assert_succeeds(file_read_fd(fd, MIB, &bytes, err));
	libseccomp.seccomp_release(context);
	return (struct bpf_program){arena_copy(arena, text_string(&bytes), bytes.length),
				    bytes.length / sizeof(struct sock_filter)};
}

/* Above it, runc's stub gives ENOSYS before libseccomp's program is asked. */
static int newest_call(const struct filter_profile *profile, uint32_t architecture)
{
	int newest = 0;

	FOR_EACH(rule, &profile->syscalls) {
		int call = libseccomp.seccomp_syscall_resolve_name_arch(architecture,
									rule->names.items[0]);

		newest = call > newest ? call : newest;
	}
	return newest && profile->default_action != FILTER_ALLOW ? newest : INT32_MAX;
}

static void compare(const struct bpf_program *ours, const struct bpf_program *theirs,
		    uint32_t architecture, int newest, unsigned seed)
{
	bool is_x32 = architecture == SCMP_ARCH_X32;
	struct seccomp_data call = {.arch = is_x32 ? SCMP_ARCH_X86_64 : architecture};
	int first = is_x32 ? X32_FIRST_SYSCALL : 0;

	for (call.nr = first; call.nr < first + 560 && call.nr <= newest; call.nr++) {
		bool named = false;

		/* A program that compares the number with a constant may have rules for it. */
		for (size_t i = 0; i < theirs->length; i++)
			named |= theirs->code[i].k == (uint32_t)call.nr;
		for (int trials = named ? 150 : 1; trials > 0; trials--) {
			for (size_t i = 0; i < ARGUMENTS_USED; i++)
				call.args[i] =
					PICK(values) + next_random() % 5 / 2 - next_random() % 2;
			if (bpf_run(ours, &call) != bpf_run(theirs, &call))
				print_error("seed %u: %#x, call %d(%#llx, %#llx, %#llx)\n", seed,
					    architecture, call.nr, call.args[0], call.args[1],
					    call.args[2]);
			assert_int_equal(bpf_run(ours, &call), bpf_run(theirs, &call));
		}
	}
}

/* Returns whether libseccomp takes the profile. */
static bool check_seed(unsigned seed)
{
	AUTO_FREE struct arena arena = {0};
	struct filter_profile profile = random_profile(&arena, seed);
	struct bpf_program theirs, ours = {0};
	struct error err = {0};

	filter_compile(&arena, &profile, &(struct syscall_policy){0}, false, &ours, &err);
	if (err.code == ETIME) {
		assert_contains(err.text, "libseccomp cannot compile it in 2 s");
		return false;
	}
	theirs = exported(&arena, &profile);
	if (!ours.length != !theirs.length)
		print_error("seed %u: only one of the two compiles: %s\n", seed, err.text);
	assert_int_equal(!ours.length, !theirs.length);
	FOR_EACH(architecture, &profile.architectures)
		if (theirs.length)
			compare(&ours, &theirs, (uint32_t)*architecture,
				newest_call(&profile, (uint32_t)*architecture), seed);
	return theirs.length > 0;
}

TEST(overlapping_rules_decide_as_in_libseccomps_program)
{
	uint32_t count = 300, taken = 0;

	if (getenv("REDOUBT_PROFILES"))
		assert_true(parse_u32(getenv("REDOUBT_PROFILES"), &count));
	assert_succeeds(libseccomp_load(err));
	for (unsigned seed = 1; seed <= count; seed++)
		taken += check_seed(seed);
	print_message("libseccomp took %u of %u profiles\n", taken, count);
	assert_true(taken > count / 2);
}

/* libseccomp 2.5.4 goes round for ever on this one. A version that ends must be agreed with. */
TEST(a_profile_that_libseccomp_cannot_finish_is_an_error)
{
	assert_succeeds(libseccomp_load(err));
	alarm(120);
	print_message("libseccomp %s it\n", check_seed(307) ? "takes" : "does not take");
	alarm(0);
}

RUN_TESTS(cmocka_unit_test(overlapping_rules_decide_as_in_libseccomps_program),
	  cmocka_unit_test(a_profile_that_libseccomp_cannot_finish_is_an_error))
