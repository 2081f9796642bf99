/* A real child under a reporting filter. */
#include "test.h"

#include <linux/netlink.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "confine/confinement.h"
#include "confine/denials.h"
#include "confine/filter_compile.h"
#include "confine/syscall_table.h"

static struct confinement *prepare(struct arena *arena, struct filter_profile *profile,
				   struct error *err)
{
	static struct process process = {.no_new_privileges = true};
	static const struct syscall_policy policy = {.profile = "untrusted"};
	struct spec *spec = arena_new(arena, struct spec);
	struct confine_request request = {"id", spec, &process, &policy, .report_denials = true};

	spec->platform.seccomp = profile;
	assert_int_equal(unsetenv("XDG_RUNTIME_DIR"), 0);
	return confine_plan(arena, &(struct host){arena}, &request, err);
}

/* Returns 0, or the number of the step that went wrong. */
static int make_refused_calls(const struct confinement *confinement, int parent)
{
	static const struct {
		long number, argument;
		int error;
	} calls[] = {
		{SYS_clone3, 0, ENOSYS}, {SYS_io_uring_setup, 0, ENOSYS},
		{SYS_chroot, 0, EPERM},	 {SYS_socket, AF_ALG, EAFNOSUPPORT},
		{SYS_chroot, 0, EPERM},	 {999, 0, ENOSYS},
	};
	struct filter_listeners listeners;
	struct error err;

	if (confine_limit(confinement, &err) < 0 ||
	    confine_filter(confinement, &listeners, &err) < 0 || listeners.agent != -1 ||
	    socket_send(parent, "", 1, listeners.denials) < 0 || close(listeners.denials) < 0)
		return 100;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (syscall(calls[i].number, calls[i].argument, 0L, 0L) != -1 ||
		    errno != calls[i].error)
			return (int)i + 1;
	return 0;
}

static const char *names(struct arena *arena, const struct denials *denials)
{
	struct strings list = {0};

	for (size_t i = 0; i < denials->count; i++)
		strings_add(arena, &list, denial_name(arena, &denials->calls[i]));
	return text_join(arena, &list, " ");
}

static void answer_one(const struct bpf_program *rules, int listener, struct denials *denials,
		       struct error *err)
{
	struct seccomp_notif request;
	struct denial denial;

	assert_int_equal(denials_receive(listener, &request, err), 1);
	denial = denial_of(&request.data, bpf_run(rules, &request.data));
	denials_record(denials, &denial);
	assert_succeeds(denial_answer(&denial, listener, &request, err));
}

TEST(refusals_are_answered_as_without_a_listener_and_named)
{
	struct confinement *confinement = prepare(arena, NULL, err);
	struct pollfd waits[2] = {{.events = POLLIN}, {.events = POLLIN}};
	struct denials denials = {0};
	int pair[2];
	char byte;
	pid_t child;

	assert_non_null(confinement);
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	child = fork();
	/* By a raw call, since a sanitizer's own way out makes calls that would be refused. */
	if (child == 0)
		syscall(SYS_exit_group, make_refused_calls(confinement, pair[1]));
	fd_close(&pair[1]);
	assert_int_equal(socket_receive(pair[0], &byte, 1, &waits[0].fd), 1);
	waits[1].fd = pair[0];
	while (poll_until(waits, 2, deadline_after(60 * NS_PER_SECOND)) > 0 &&
	       waits[0].revents & POLLIN)
		answer_one(&confinement->filter.plain, waits[0].fd, &denials, err);
	fd_close(&waits[0].fd);
	fd_close(&pair[0]);
	assert_int_equal(process_reap(child), 0);
	assert_string_equal(names(arena, &denials), "io_uring_setup chroot socket syscall_999");
	assert_int_equal(denials.total, 3);
}

TEST(the_configs_own_listener_comes_first)
{
	struct filter_profile profile = {.default_action = FILTER_ALLOW};
	struct filter_rule *rule = list_add(arena, &profile.syscalls);

	rule->action = FILTER_NOTIFY;
	strings_add(arena, &rule->names, "mkdirat");
	assert_false(prepare(arena, &profile, err)->filter.listening);
	assert_true(prepare(arena, NULL, err)->filter.listening);
}

static uint32_t verdict_on(struct arena *arena, struct syscall_policy policy,
			   enum listening listening, struct seccomp_data call)
{
	struct filter_profile profile = {.default_action = FILTER_ALLOW};
	struct filter_rule *rule = list_add(arena, &profile.syscalls);
	struct bpf_program program;
	struct error err;

	*rule = (struct filter_rule){.action = FILTER_ERRNO, .errno_ret = {EDOM, true}};
	rule->names = text_split(arena, "kcmp getsid", " ");
	policy.profile = "strict";
	assert_int_equal(filter_compile(arena, &profile, &policy, listening, &program, &err), 0);
	call.arch = libseccomp.seccomp_arch_native();
	return bpf_run(&program, &call);
}

#define COUNTING(...)                                                                              \
	verdict_on(arena, (struct syscall_policy){0}, LISTEN_FOR_DENIALS,                          \
		   (struct seccomp_data){__VA_ARGS__})
#define LEARNING(judging, ...)                                                                     \
	verdict_on(arena,                                                                          \
		   (struct syscall_policy){                                                        \
			   .learn = true, .allow_set_id = (judging), .judge_set_id = (judging)},   \
		   LISTEN_FOR_EVERY_DENIAL, (struct seccomp_data){__VA_ARGS__})
#define REPORTED(code) (VERDICT_ERRNO(code) | MARK_REPORTED)

TEST(only_what_the_policy_denies_and_is_not_routine_is_reported)
{
	assert_int_equal(COUNTING(SYS_ptrace), REPORTED(EPERM));
	assert_int_equal(COUNTING(SYS_io_uring_setup), REPORTED(ENOSYS));
	assert_int_equal(COUNTING(SYS_kcmp), REPORTED(EPERM) | MARK_CONFIGS_TOO);
	assert_int_equal(COUNTING(SYS_getsid), VERDICT_ERRNO(EDOM));
	assert_int_equal(COUNTING(SYS_clone3), VERDICT_ERRNO(ENOSYS));
	assert_int_equal(COUNTING(SYS_openat2), VERDICT_ERRNO(ENOSYS));
	assert_int_equal(COUNTING(SYS_socket, .args = {AF_NETLINK, SOCK_RAW, NETLINK_AUDIT}),
			 VERDICT_ERRNO(EPROTONOSUPPORT));
}

TEST(learning_waives_nothing_that_guards_the_host_or_that_the_config_denies)
{
	assert_int_equal(LEARNING(false, SYS_ptrace), REPORTED(EPERM) | MARK_WAIVED);
	assert_int_equal(LEARNING(false, SYS_openat2), REPORTED(ENOSYS) | MARK_WAIVED);
	assert_int_equal(LEARNING(true, SYS_openat2), REPORTED(ENOSYS));
	assert_int_equal(LEARNING(true, SYS_io_uring_setup), REPORTED(ENOSYS));
	assert_int_equal(LEARNING(false, SYS_kcmp), REPORTED(EPERM) | MARK_CONFIGS_TOO);
	assert_int_equal(LEARNING(false, SYS_clone3), VERDICT_ERRNO(ENOSYS));
	assert_int_equal(LEARNING(false, SYS_fchmod, .args = {0, 04755}), REPORTED(EPERM));
	assert_true(verdict_set_id_call(LEARNING(true, SYS_fchmod, .args = {0, 04755})));
	assert_int_equal(
		LEARNING(false, SYS_seccomp, .args = {1, SECCOMP_FILTER_FLAG_NEW_LISTENER}),
		REPORTED(EBUSY));
}

TEST(a_record_is_bounded_and_still_totals_everything)
{
	struct denials denials = {0};

	for (uint32_t number = 0; number < 10 * DENIALS_MAX; number++)
		denials_record(&denials, &(struct denial){0, number, 1, DENIAL_PROFILE, EPERM});
	assert_int_equal(denials.count, DENIALS_MAX);
	assert_int_equal(denials.total, 10 * DENIALS_MAX);
}

RUN_TESTS(cmocka_unit_test(only_what_the_policy_denies_and_is_not_routine_is_reported),
	  cmocka_unit_test(learning_waives_nothing_that_guards_the_host_or_that_the_config_denies),
	  cmocka_unit_test(a_record_is_bounded_and_still_totals_everything),
	  cmocka_unit_test(refusals_are_answered_as_without_a_listener_and_named),
	  cmocka_unit_test(the_configs_own_listener_comes_first))
