/* What can be known of a job without running one. */
#include <fcntl.h>
#include <pty.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"
#include "sandbox/job_state.h"
#include "test.h"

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
			  .limits = {.wall_ms = 1000, .pids = 64, .scratch_bytes = MIB}};

	job.container.setup = arena_new(arena, struct setup);
	assert_fails_with(job_tighten(&job, &(struct job_limits){.wall_ms = 5, .pids = 65}, err),
			  "process limit");
	assert_fails_with(job_tighten(&job, &(struct job_limits){.scratch_bytes = KIB}, err),
			  "scratch");
	assert_int_equal(job.limits.wall_ms, 1000);
	assert_succeeds(job_tighten(&job, &(struct job_limits){.wall_ms = 5, .cpu_ms = 7}, err));
	assert_int_equal(job.limits.wall_ms, 5);
	assert_int_equal(job.limits.cpu_ms, 7);
}

/* As if another process had taken the input, and the room for output, right after poll(). */
static void move_after_a_rival(struct arena *arena, int input, int output, struct error *err)
{
	const int outside[] = {input, output, output};
	int flags = fcntl(output, F_GETFL);
	struct pollfd ready[STREAM_COUNT];
	struct streams streams = {.output_limit = UINT64_MAX};
	const struct stream *out = &streams.of[STREAM_OUTPUT];

	assert_succeeds(streams_open(arena, outside, &streams, err));
	alarm(20);
	for (int stalls = 0; stalls < 3;) {
		size_t held = out->end - out->start;

		if (!held)
			assert_int_equal(write(streams.for_job[STREAM_OUTPUT], out->buffer, 4096),
					 4096);
		streams_want(&streams, ready);
		ready[STREAM_INPUT].revents = stalls ? POLLIN : 0;
		ready[STREAM_OUTPUT].revents = ready[STREAM_OUTPUT].events;
		assert_succeeds(streams_move(&streams, ready, err));
		stalls += held && held == out->end - out->start;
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
	  cmocka_unit_test(streams_that_others_share_never_block))
