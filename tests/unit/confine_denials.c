/* A real child under a reporting filter. */
#include "test.h"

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

static const char *names(struct arena *arena, const struct denials *denials, bool with_fallbacks)
{
	struct strings list = denials_names(arena, denials, with_fallbacks);

	return text_join(arena, &list, " ");
}

TEST(refusals_are_answered_as_without_a_listener_and_named)
{
	struct confinement *confinement = prepare(arena, NULL, err);
	struct pollfd waits[2] = {{.events = POLLIN}, {.events = POLLIN}};
	struct denials denials = {0};
	struct seccomp_notif request;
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
	       waits[0].revents & POLLIN) {
		assert_int_equal(denials_receive(waits[0].fd, &request, err), 1);
		assert_succeeds(denials_refuse(confinement, waits[0].fd, &request, &denials, err));
	}
	fd_close(&waits[0].fd);
	fd_close(&pair[0]);
	assert_int_equal(process_reap(child), 0);
	assert_string_equal(names(arena, &denials, false), "chroot socket");
	assert_string_equal(names(arena, &denials, true),
			    "io_uring_setup chroot socket syscall_999");
	assert_int_equal(denials.total, 3);
}

TEST(the_configs_own_listener_comes_first)
{
	struct filter_profile profile = {.default_action = FILTER_ALLOW};
	struct filter_rule *rule = list_add(arena, &profile.syscalls);

	rule->action = FILTER_NOTIFY;
	strings_add(arena, &rule->names, "mkdirat");
	assert_false(prepare(arena, &profile, err)->filter.listened_to);
	assert_true(prepare(arena, NULL, err)->filter.listened_to);
}

RUN_TESTS(cmocka_unit_test(refusals_are_answered_as_without_a_listener_and_named),
	  cmocka_unit_test(the_configs_own_listener_comes_first))
