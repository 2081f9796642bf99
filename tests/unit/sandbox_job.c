/* What can be known of a job without running one. */
#include <sys/wait.h>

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
	for (int i = 0; i < TREE_COPY_MAX_DEPTH; i++)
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

RUN_TESTS(cmocka_unit_test(names_stay_below_work),
	  cmocka_unit_test(a_job_past_a_limit_never_succeeds),
	  cmocka_unit_test(the_default_limits_are_the_documented_ones),
	  cmocka_unit_test(tightening_raises_no_limit))
