/* What can be known of a job without running one. */
#include <fcntl.h>
#include <pty.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"
#include "sandbox/job_state.h"
#include "scratch.h"

TEST(names_stay_below_work)
{
	static const struct {
		const char *text;
		bool is_name, is_path;
	} cases[] = {
		{"main.py", true, true},
		{"a/b/..c", true, true},
		{"./a", true, true},
		{".", false, true},
		{"a/", false, true},
		{"/work/a", false, true},
		{"/tmp", false, true},
		{"", false, false},
		{"..", false, false},
		{"a/../b", false, false},
		{"/work/../etc", false, false},
		{"/workshop", false, false},
		{"/", false, false},
	};
	struct text deep = {.arena = arena};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(job_name_is_valid(cases[i].text), cases[i].is_name);
		assert_int_equal(job_path_is_valid(cases[i].text), cases[i].is_path);
	}
	for (int i = 0; i < JOB_DEEPEST_NAME; i++)
		text_add(&deep, "d/");
	text_add(&deep, "file");
	assert_false(job_name_is_valid(deep.data));
	assert_true(job_name_is_valid(deep.data + 2));
}

static int exit_status(enum verdict verdict, int code, int signal)
{
	return job_result_exit_status(&(struct job_result){verdict, W_EXITCODE(code, signal)});
}

TEST(a_job_past_a_limit_never_succeeds)
{
	assert_int_equal(exit_status(VERDICT_EXITED, 3, 0), 3);
	assert_int_equal(exit_status(VERDICT_SIGNALED, 0, SIGSEGV), 139);
	assert_int_equal(exit_status(VERDICT_TIMEOUT, 0, 0), 124);
	assert_int_equal(exit_status(VERDICT_OUTPUT, 0, 0), 137);
	assert_int_equal(exit_status(VERDICT_CPU, 0, 0), 137);
}

TEST(the_default_limits_are_the_documented_ones)
{
	const struct job_limits documented = {.wall_ms = 10000,
					      .memory_bytes = 256 * MIB,
					      .millicpus = 500,
					      .pids = 64,
					      .scratch_bytes = 50 * MIB,
					      .output_bytes = 16 * MIB};
	struct job_limits limits;
	struct policy policy;

	assert_succeeds(policy_load(arena, JOB_DEFAULT_POLICY, &policy, err));
	limits = job_default_limits(&policy);
	assert_memory_equal(&limits, &documented, sizeof(limits));
}

TEST(tightening_raises_no_limit)
{
	struct job job = {.arena = arena,
			  .execution.limits = {.wall_ms = 1000, .pids = 64, .scratch_bytes = MIB}};

	job.container.blueprint = arena_new(arena, struct blueprint);
	assert_fails_with(job_tighten(&job, &(struct job_limits){.wall_ms = 5, .pids = 65}, err),
			  "process limit");
	assert_fails_with(job_tighten(&job, &(struct job_limits){.scratch_bytes = KIB}, err),
			  "scratch");
	assert_int_equal(job.execution.limits.wall_ms, 1000);
	assert_succeeds(job_tighten(&job, &(struct job_limits){.wall_ms = 5, .cpu_ms = 7}, err));
	assert_int_equal(job.execution.limits.wall_ms, 5);
	assert_int_equal(job.execution.limits.cpu_ms, 7);
}

TEST(programs_are_found_as_a_job_would_find_them)
{
	AUTO_SCRATCH struct scratch root = scratch_make(arena);
	const struct job_description job = {.rootfs = root.path};

	close(directory_open_or_make(arena_printf(arena, "%s/usr/bin", root.path), 0755, err));
	assert_succeeds(file_create(root.dir, "usr/bin/tool", "", 0, 0700, err));
	assert_succeeds(file_create(root.dir, "usr/bin/text", "", 0, 0600, err));
	assert_int_equal(symlinkat("usr/bin", root.dir, "bin"), 0);
	assert_int_equal(symlinkat("/../bin/tool", root.dir, "usr/bin/alias"), 0);
	assert_int_equal(symlinkat("/bin/sh", root.dir, "usr/bin/hosts"), 0);
	assert_int_equal(symlinkat("loop", root.dir, "usr/bin/loop"), 0);
	assert_true(job_can_run(&job, "alias"));
	assert_true(job_can_run(&job, "/bin/tool"));
	assert_true(job_can_run(&job, "./own"));
	assert_false(job_can_run(&job, "text"));
	assert_false(job_can_run(&job, "hosts"));
	assert_false(job_can_run(&job, "loop"));
	assert_true(job_can_see(root.path, arena_printf(arena, "%s/bin/not/yet", root.path)));
	assert_false(job_can_see(root.path, "/usr"));
}

TEST(the_hosts_view_is_known_without_a_job)
{
	AUTO_SCRATCH struct scratch shared = scratch_make(arena);
	const char *link = arena_printf(arena, "%s/link", shared.path);

	setenv("XDG_RUNTIME_DIR", shared.path, 1);
	assert_int_equal(symlink("/usr/bin/env", link), 0);
	assert_true(job_can_run(&(struct job_description){0}, "sh"));
	assert_false(job_can_run(&(struct job_description){0}, "/proc/self/exe"));
	assert_true(job_can_see(NULL, link));
	assert_true(job_can_see(NULL, "/usr/share/tokens"));
	assert_false(job_can_see(NULL, "/etc/passwd"));
	assert_int_equal(job_can_see(NULL, "/usr/local/etc/tokens"),
			 access("/usr/local/etc", F_OK) < 0);
}

/* As if another process had taken the input, and the room for output, right after poll(). */
static void move_after_a_rival(struct arena *arena, int input, int output, struct error *err)
{
	const int outside[] = {input, output, output};
	int flags = fcntl(output, F_GETFL);
	struct pollfd ready[STREAM_COUNT];
	static const char page[4096];
	struct streams streams;
	const struct stream *out = &streams.of[STREAM_OUTPUT];

	assert_succeeds(streams_open(arena, outside, 0, &streams, err));
	assert_succeeds(streams_begin(&streams, UINT64_MAX, err));
	alarm(20);
	for (int stalls = 0; stalls < 3;) {
		size_t held = out->held.length - out->written;

		if (!held)
			assert_int_equal(write(streams.for_job[STREAM_OUTPUT], page, 4096), 4096);
		streams_want(&streams, ready);
		ready[STREAM_INPUT].revents = stalls ? POLLIN : 0;
		ready[STREAM_OUTPUT].revents = ready[STREAM_OUTPUT].events;
		streams_move(&streams, ready);
		stalls += held && held == out->held.length - out->written;
	}
	alarm(0);
	assert_true(streams.of[STREAM_INPUT].pipe >= 0 && out->pipe >= 0);
	assert_int_equal(fcntl(output, F_GETFL), flags);
	assert_false(fcntl(input, F_GETFL) & O_NONBLOCK);
	streams_close(&streams);
}

TEST(streams_that_others_share_never_block)
{
	int ends[4][2];

	assert_int_equal(pipe2(ends[0], O_CLOEXEC), 0);
	assert_int_equal(pipe2(ends[1], O_CLOEXEC), 0);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[2]), 0);
	assert_int_equal(openpty(&ends[3][0], &ends[3][1], NULL, NULL, NULL), 0);
	move_after_a_rival(arena, ends[0][0], ends[1][1], err);
	move_after_a_rival(arena, ends[2][1], ends[2][1], err);
	move_after_a_rival(arena, ends[3][1], ends[3][1], err);
	for (int i = 0; i < 8; i++)
		fd_close(&ends[i / 2][i % 2]);
}

RUN_TESTS(cmocka_unit_test(names_stay_below_work),
	  cmocka_unit_test(a_job_past_a_limit_never_succeeds),
	  cmocka_unit_test(the_default_limits_are_the_documented_ones),
	  cmocka_unit_test(tightening_raises_no_limit),
	  cmocka_unit_test(programs_are_found_as_a_job_would_find_them),
	  cmocka_unit_test(the_hosts_view_is_known_without_a_job),
	  cmocka_unit_test(streams_that_others_share_never_block))
