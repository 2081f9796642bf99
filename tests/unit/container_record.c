/*
 * Containers outlive an upgrade. So the files in tests/data/records/v1 never change, and every
 * later release must pass this test on them.
 */
#include "scratch.h"

#include "base/fd.h"
#include "container/record.h"

#define VERSION_1 SOURCE_FILE("tests/data/records/v1")

static void assert_frozen_container(struct arena *arena, int dir, struct error *err)
{
	struct summary summary = {0};
	struct blueprint blueprint = {0};

	assert_succeeds(record_read_blueprint(arena, dir, &summary, &blueprint, err));
	assert_int_equal(summary.pid, 0);
	assert_int_equal(blueprint.spec.process->user.uid, 65534);
	assert_string_equal(blueprint.spec.hooks.of[HOOK_POSTSTOP].items[0].path, "/bin/true");
	assert_int_equal(blueprint.policy.pids.max, 64);
	assert_true(blueprint.policy.non_root && blueprint.policy.capabilities.restricted);
	assert_true(blueprint.hardening.remap && blueprint.hardening.forbid_namespaces);
	assert_int_equal(blueprint.hardening.deadline_ms, 10000);
	assert_int_equal(blueprint.hardening.traffic.allow.count, 1);
	assert_string_equal(blueprint.hardening.syscalls.profile, "untrusted");
	assert_int_equal(blueprint.uid_mappings.items[0].host_id, 0x70000000);

	assert_succeeds(record_read_state(arena, dir, &summary, err));
	assert_string_equal(summary.bundle, "/run/bundle");
	assert_string_equal(pairs_get(&summary.annotations, "owner"), "team");
	assert_int_equal(summary.pid, 37);
	assert_int_equal(summary.start_time, 519660);
	assert_true(summary.own_pid_namespace && summary.needs_blueprint);
	assert_int_equal(summary.cgroup.layout, CGROUP_HYBRID);
	assert_string_equal(summary.cgroup.directories.items[1].path, "/sys/fs/cgroup/pids/frozen");
	assert_true(cgroup_is_owned(&summary.cgroup));
}

TEST(version_1_is_read_and_written_again)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	AUTO_CLOSE int frozen = open(VERSION_1, O_PATH | O_CLOEXEC);
	struct summary summary;
	struct blueprint blueprint;

	assert_frozen_container(arena, frozen, err);
	assert_succeeds(record_read_blueprint(arena, frozen, &summary, &blueprint, err));
	assert_succeeds(record_write_blueprint(scratch.dir, &summary, &blueprint, err));
	assert_succeeds(record_read_state(arena, frozen, &summary, err));
	assert_succeeds(record_write_state(scratch.dir, &summary, err));
	assert_frozen_container(arena, scratch.dir, err);
}

static int error_of_state(struct arena *arena, int dir, const char *text, size_t size,
			  struct error *err)
{
	struct summary summary = {0};

	assert_succeeds(file_replace(dir, "state.json", text, size, 0600, err));
	assert_fails_with(record_read_state(arena, dir, &summary, err), "state.json: ");
	assert_null(summary.bundle);
	return err->code;
}

TEST(damage_is_told_from_a_later_version)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct text whole = {.arena = arena};

	assert_succeeds(file_read(AT_FDCWD, VERSION_1 "/state.json", 65536, &whole, err));
	for (size_t size = 0; size < whole.length; size += 37)
		assert_int_equal(error_of_state(arena, scratch.dir, whole.data, size, err),
				 EBADMSG);
	assert_int_equal(error_of_state(arena, scratch.dir, "{\"version\":1}", 13, err), EBADMSG);
	assert_int_equal(error_of_state(arena, scratch.dir, "{\"version\":9}", 13, err), ENOTSUP);
}

RUN_TESTS(cmocka_unit_test(version_1_is_read_and_written_again),
	  cmocka_unit_test(damage_is_told_from_a_later_version))
