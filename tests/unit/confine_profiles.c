/* What the built-in profiles open and refuse, and the counts that docs/seccomp.md gives. */
#include "test.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/number.h"
#include "confine/filter_compile.h"
#include "confine/policy_filter.h"
#include "confine/syscall_table.h"

#define HIGH_BITS 0xdeadbeef00000000
#define FAMILIES 46 /* AF_UNIX to AF_MCTP are 1 to 45 */

static const char *const profile_names[] = {"strict", "untrusted"};

static struct bpf_program compile(struct arena *arena, struct syscall_policy policy)
{
	struct error error, *err = &error;
	struct bpf_program program = {0};

	assert_succeeds(filter_compile(arena, NULL, &policy, false, &program, err));
	return program;
}

/* 0 where the call is allowed. */
static int error_of(const struct bpf_program *program, struct seccomp_data call)
{
	uint32_t verdict;

	call.arch = libseccomp.seccomp_arch_native();
	verdict = bpf_run(program, &call);
	assert_true(verdict == SECCOMP_RET_ALLOW || verdict_is_errno(verdict));
	return (int)(verdict & SECCOMP_RET_DATA);
}

#define CALL(number, ...) ((struct seccomp_data){.nr = (number), .args = {__VA_ARGS__}})

static const struct expectation {
	int number;
	uint32_t args[4];
	int strict, untrusted;
} expectations[] = {
	{SYS_io_uring_setup, {0}, ENOSYS, ENOSYS},
	{SYS_clone3, {0}, ENOSYS, ENOSYS},
	{SYS_openat2, {0}, ENOSYS, ENOSYS},
	{NEWEST_JUDGED_SYSCALL + 1, {0}, ENOSYS, ENOSYS},
	{-1, {0}, ENOSYS, ENOSYS},
	{462 /* mseal */, {0}, 0, ENOSYS},
	{467 /* open_tree_attr */, {0}, EPERM, EPERM},
#ifdef __x86_64__
	{335 /* uretprobe */, {0}, 0, 0},
	{336 /* uprobe */, {0}, 0, 0},
#endif
	{SYS_bpf, {0}, EPERM, EPERM},
	{SYS_ptrace, {0}, EPERM, EPERM},
	{SYS_setns, {0}, EPERM, EPERM},
	{SYS_shmget, {0}, 0, EPERM},
	{SYS_clone, {CLONE_VM | CLONE_VFORK}, 0, 0},
	{SYS_clone, {CLONE_NEWUSER}, EPERM, EPERM},
	{SYS_unshare, {CLONE_FS}, 0, EPERM},
	{SYS_unshare, {0x80 /* CLONE_NEWTIME */}, EPERM, EPERM},
	{SYS_personality, {UINT32_MAX}, 0, 0},
	{SYS_personality, {0x40000 /* ADDR_NO_RANDOMIZE */}, EPERM, EPERM},
	{SYS_ioctl, {0, TCGETS}, 0, 0},
	{SYS_ioctl, {0, TIOCSTI}, EPERM, EPERM},
	{SYS_ioctl, {0, TIOCLINUX}, EPERM, EPERM},
	{SYS_ioctl, {0, TIOCSETD}, EPERM, EPERM},
	{SYS_setsockopt, {0, SOL_TCP, TCP_NODELAY}, 0, 0},
	{SYS_setsockopt, {0, SOL_SOCKET, TCP_ULP}, 0, 0},
	{SYS_setsockopt, {0, SOL_TCP, TCP_ULP}, EPERM, EPERM},
	{SYS_fchmod, {0, 01777}, 0, 0},
	{SYS_fchmod, {0, 04755}, EPERM, EPERM},
	{SYS_fchmodat, {0, 0, 02755}, EPERM, EPERM},
	{452 /* fchmodat2 */, {0, 0, 0755}, 0, 0},
	{452, {0, 0, 04755}, EPERM, EPERM},
	{SYS_mknodat, {0, 0, 0104755}, EPERM, EPERM},
	{SYS_openat, {0, 0, O_RDONLY, 07777}, 0, 0},
	{SYS_openat, {0, 0, O_CREAT, 04755}, EPERM, EPERM},
	{SYS_openat, {0, 0, O_TMPFILE, 02755}, EPERM, EPERM},
	{SYS_socket, {AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP}, 0, 0},
	{SYS_socket, {AF_INET, SOCK_DGRAM, IPPROTO_ICMP}, 0, EPROTONOSUPPORT},
	{SYS_socket, {AF_INET, SOCK_STREAM, IPPROTO_SCTP}, EPROTONOSUPPORT, EPROTONOSUPPORT},
	{SYS_socket, {AF_INET, SOCK_SEQPACKET, 0}, EPROTONOSUPPORT, EPROTONOSUPPORT},
	{SYS_socket, {AF_INET, SOCK_PACKET, 0}, EPROTONOSUPPORT, EPROTONOSUPPORT},
	{SYS_socket, {AF_INET, SOCK_RAW, IPPROTO_ICMP}, EPERM, EPERM},
	{SYS_socket, {AF_NETLINK, SOCK_RAW, NETLINK_ROUTE}, 0, 0},
	{SYS_socket, {AF_NETLINK, SOCK_RAW, NETLINK_AUDIT}, EPROTONOSUPPORT, EPROTONOSUPPORT},
	{SYS_socket, {AF_PACKET, SOCK_RAW}, EPERM, EPERM},
	{SYS_socketpair, {AF_UNIX, SOCK_SEQPACKET}, 0, 0},
	{SYS_socketpair, {AF_TIPC, SOCK_SEQPACKET}, EAFNOSUPPORT, EAFNOSUPPORT},
};

TEST(huge_pages_can_be_shut_and_other_memory_stays)
{
	struct bpf_program usual = compile(arena, (struct syscall_policy){"strict"});
	struct bpf_program shut =
		compile(arena, (struct syscall_policy){"strict", .no_huge_pages = true});
	const struct seccomp_data huge[] = {
		CALL(SYS_mmap, 0, 0, 0, MAP_ANONYMOUS | MAP_HUGETLB),
		CALL(SYS_memfd_create, 0, MFD_CLOEXEC | MFD_HUGETLB),
		CALL(SYS_shmget, 0, 0, IPC_CREAT | SHM_HUGETLB),
	};

	for (size_t i = 0; i < ARRAY_SIZE(huge); i++) {
		assert_int_equal(error_of(&usual, huge[i]), 0);
		assert_int_equal(error_of(&shut, huge[i]), ENOMEM);
		assert_int_equal(error_of(&shut, CALL(huge[i].nr, 0, 1, 1, 1)), 0);
	}
}

TEST(calls_get_their_errors_whatever_the_high_bits)
{
	struct bpf_program strict = compile(arena, (struct syscall_policy){"strict"});
	struct bpf_program untrusted = compile(arena, (struct syscall_policy){"untrusted"});

	for (size_t i = 0; i < 2 * ARRAY_SIZE(expectations); i++) {
		const struct expectation *row = &expectations[i / 2];
		struct seccomp_data call = {.nr = row->number};

		for (size_t k = 0; k < ARRAY_SIZE(row->args); k++)
			call.args[k] = row->args[k] | (i % 2 ? HIGH_BITS : 0);
		assert_string_equal(
			arena_printf(arena, "row %zu: %d %d", i / 2, error_of(&strict, call),
				     error_of(&untrusted, call)),
			arena_printf(arena, "row %zu: %d %d", i / 2, row->strict, row->untrusted));
	}
}

TEST(a_policy_opens_single_calls_and_nothing_else)
{
	struct syscall_policy policy = {.profile = "strict", .allow_set_id = true};
	struct bpf_program plain = compile(arena, (struct syscall_policy){"strict"}), opened;

	strings_add(arena, &policy.allow, "ptrace");
	strings_add(arena, &policy.allow, "getxattrat");
	opened = compile(arena, policy);
	assert_int_equal(error_of(&opened, CALL(SYS_fchmodat, 0, 0, 04755)), 0);
	assert_int_equal(error_of(&opened, CALL(SYS_openat, 0, 0, O_CREAT, 04755)), 0);
	for (int number = 0; number < 1000; number++)
		assert_int_equal(error_of(&opened, CALL(number, 0)),
				 number == SYS_ptrace || number == 464
					 ? 0
					 : error_of(&plain, CALL(number, 0)));
}

static uint32_t verdict_of(const struct bpf_program *program, struct seccomp_data call)
{
	call.arch = libseccomp.seccomp_arch_native();
	return bpf_run(program, &call) & SECCOMP_RET_ACTION_FULL;
}

TEST(where_host_users_reach_no_listed_call_gets_past_the_keeper)
{
	struct syscall_policy policy = {"strict", .allow_set_id = true, .judge_set_id = true};
	const struct seccomp_data set_id[] = {
		CALL(SYS_fchmod, 0, 02775),
		CALL(SYS_fchmodat, 0, 0, 04755 | HIGH_BITS),
		CALL(452, 0, 0, 04755),
		CALL(SYS_mknodat, 0, 0, 04755),
		CALL(SYS_openat, 0, 0, O_CREAT, 04755),
		CALL(SYS_openat, 0, 0, O_TMPFILE, 02755),
	};
	struct bpf_program asking, alone;

	policy.allow = text_split(arena, "fchmod openat openat2 io_uring_setup seccomp", " ");
	alone = compile(arena, policy);
	assert_succeeds(filter_compile(arena, NULL, &policy, true, &asking, err));
	for (size_t i = 0; i < ARRAY_SIZE(set_id); i++) {
		assert_int_equal(verdict_of(&asking, set_id[i]), SECCOMP_RET_USER_NOTIF);
		assert_int_equal(error_of(&alone, set_id[i]), EPERM);
	}
	assert_int_equal(error_of(&asking, CALL(SYS_fchmod, 0, 01777)), 0);
	assert_int_equal(error_of(&asking, CALL(SYS_openat, 0, 0, O_DIRECTORY, 07777)), 0);
	assert_int_equal(error_of(&asking, CALL(SYS_openat2, 0)), ENOSYS);
	assert_int_equal(error_of(&asking, CALL(SYS_io_uring_setup, 0)), ENOSYS);
	assert_int_equal(error_of(&asking, CALL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0)), 0);
	assert_int_equal(error_of(&asking, CALL(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
						SECCOMP_FILTER_FLAG_NEW_LISTENER)),
			 EBUSY);
}

TEST(a_wrong_name_gets_the_nearest)
{
	struct syscall_policy policy = {.profile = "strikt"};
	struct bpf_program program;

	assert_fails_with(filter_compile(arena, NULL, &policy, false, &program, err),
			  "\"strikt\"; the nearest is \"strict\"");
	policy.profile = "strict";
	strings_add(arena, &policy.allow, "ptrase");
	assert_fails_with(filter_compile(arena, NULL, &policy, false, &program, err),
			  "\"ptrase\"; the nearest is \"ptrace\"");
}

/* The compiler looks up numbers, so a misspelt name would go unnoticed. */
TEST(profiles_name_only_real_calls)
{
	struct strings known = {0};

	assert_succeeds(libseccomp_load(err));
	strings_add(arena, &known, "riscv_hwprobe"); /* since libseccomp 2.6 */
	strings_add(arena, &known, "uretprobe");     /* x86-64's alone */
	strings_add(arena, &known, "uprobe");
	for (uint32_t number = 400; number <= NEWEST_JUDGED_SYSCALL; number++)
		if (syscall_name(arena, 0, number))
			strings_add(arena, &known, syscall_name(arena, 0, number));
	for (size_t i = 0; i < ARRAY_SIZE(profile_names); i++) {
		const char *text = policy_profile_text(profile_names[i], err);
		struct filter_profile profile = {0};

		assert_succeeds(json_decode_text(arena, text, strlen(text), &filter_profile_type,
						 &profile, err));
		FOR_EACH(rule, &profile.syscalls)
			FOR_EACH(name, &rule->names)
				if (libseccomp.seccomp_syscall_resolve_name_arch(0, *name) == -1 &&
				    !strings_contain(&known, *name))
					assert_string_equal(*name, "a system call");
	}
}

/* With some arguments: these pass every condition that any of the profiles has. */
static bool is_open(const struct bpf_program *program, int number)
{
	return !error_of(program, CALL(number, 0)) || !error_of(program, CALL(number, AF_UNIX)) ||
	       !error_of(program, CALL(number, UINT32_MAX)) ||
	       !error_of(program, CALL(number, CLONE_NEWNS));
}

TEST(untrusted_opens_nothing_that_strict_refuses)
{
	struct bpf_program strict = compile(arena, (struct syscall_policy){"strict"});
	struct bpf_program untrusted = compile(arena, (struct syscall_policy){"untrusted"});

	for (int number = 0; number < 1000; number++)
		assert_true(is_open(&strict, number) || !is_open(&untrusted, number));
}

static void expect_row(struct arena *arena, const char *manual, const char *name,
		       struct bpf_program program)
{
	int calls = 0, families = 0, netlink = 0;
	const char *row;

	for (int number = 0; number < 1000; number++)
		calls += is_open(&program, number);
	for (int family = 1; family < FAMILIES; family++)
		families += !error_of(&program, CALL(SYS_socket, family, SOCK_DGRAM));
	for (int protocol = 0; protocol < MAX_LINKS; protocol++)
		netlink += !error_of(&program, CALL(SYS_socket, AF_NETLINK, SOCK_RAW, protocol));
	row = arena_printf(arena, "| %s | %d | %d | %d |", name, calls, families, netlink);
	if (!strstr(manual, row))
		assert_string_equal(row, "a row of the manual");
}

TEST(the_documented_counts_are_true)
{
	struct text manual = {.arena = arena};
	struct bpf_program docker;
	struct spec spec = {0};

#ifndef __x86_64__
	print_message("the counts are those of x86-64\n");
	skip();
#endif
	assert_succeeds(file_read(-1, SOURCE_FILE("docs/seccomp.md"), MIB, &manual, err));
	assert_succeeds(json_decode_file(arena, -1,
					 SOURCE_FILE("tests/data/engines/docker-plain.config.json"),
					 &spec_type, &spec, err));
	assert_succeeds(filter_compile(arena, spec.platform.seccomp, &(struct syscall_policy){0},
				       false, &docker, err));
	expect_row(arena, text_string(&manual), "Docker 20.10's default", docker);
	for (size_t i = 0; i < ARRAY_SIZE(profile_names); i++)
		expect_row(arena, text_string(&manual),
			   arena_printf(arena, "`%s`", profile_names[i]),
			   compile(arena, (struct syscall_policy){profile_names[i]}));
	expect_row(arena, text_string(&manual), "`runsc`",
		   compile(arena, (struct syscall_policy){"runsc"}));
}

RUN_TESTS(cmocka_unit_test(huge_pages_can_be_shut_and_other_memory_stays),
	  cmocka_unit_test(calls_get_their_errors_whatever_the_high_bits),
	  cmocka_unit_test(a_policy_opens_single_calls_and_nothing_else),
	  cmocka_unit_test(where_host_users_reach_no_listed_call_gets_past_the_keeper),
	  cmocka_unit_test(a_wrong_name_gets_the_nearest),
	  cmocka_unit_test(profiles_name_only_real_calls),
	  cmocka_unit_test(untrusted_opens_nothing_that_strict_refuses),
	  cmocka_unit_test(the_documented_counts_are_true))
