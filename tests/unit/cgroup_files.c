#include "cgroup_test.h"

#include "cgroup/hierarchy.h"
#include "cgroup/members.h"
#include "cgroup/rdt.h"
#include "cgroup/stats.h"
#include "cgroup/usage.h"
#include "cgroup/vacancy.h"

TEST(no_path_leaves_its_base)
{
	struct cgroup_directory own = {.mount_point = "/m", .path = "/m/a/b"};

	assert_string_equal(hierarchy_target(arena, CGROUP_V1, &own, "c"), "/m/a/b/c");
	assert_string_equal(hierarchy_target(arena, CGROUP_V2, &own, "c"), "/m/a/c");
	assert_string_equal(hierarchy_target(arena, CGROUP_V1, &own, "../../../c"), "/m/a/b/c");
	assert_string_equal(hierarchy_target(arena, CGROUP_V2, &own, "/x/../../c/"), "/m/c");
	own.path = "/m";
	assert_string_equal(hierarchy_target(arena, CGROUP_V2, &own, "c"), "/m/c");
}

TEST(a_hierarchy_is_found_among_the_mounts)
{
	char text[] = "1 0 0:1 / /other rw - cgroup cgroup rw,cpuacct,cpu\n"
		      "2 0 0:2 / /sys/fs/cgroup/set rw - cgroup cgroup rw,cpuset\n"
		      "3 0 0:1 /outer /sys/fs/cgroup/both rw - cgroup cgroup rw,cpuacct,cpu\n";
	struct cgroup_directory found = {0};
	struct mount_table mounts = {0};

	assert_succeeds(mount_table_parse(arena, text, &mounts, err));
	assert_true(hierarchy_locate(arena, &mounts, &(struct pair){"cpu,cpuacct", "/outer/a"},
				     &found));
	assert_string_equal(found.path, "/sys/fs/cgroup/both/a");
	assert_false(hierarchy_locate(arena, &mounts, &(struct pair){"memory", "/"}, &found));
	assert_false(hierarchy_locate(arena, &mounts, &(struct pair){"", "/"}, &found));
}

TEST(a_used_cgroup_is_refused)
{
	AUTO_REMOVE const char *top = mock_new(arena);
	struct cgroup cgroup = mock_cgroup(arena, CGROUP_V1, top);
	struct ids pids;

	mock_file(arena, top, "freezer.state", "THAWED\n");
	assert_succeeds(vacancy_check(arena, &cgroup, err));
	mock_file(arena, top, "freezer.state", "FROZEN\n");
	assert_fails_with(vacancy_check(arena, &cgroup, err), "unexpectedly frozen");
	mock_file(arena, top, "a/cgroup.procs", "9\n0\n7\n");
	mock_file(arena, top, "a/b/cgroup.procs", "7\n8\n");
	assert_fails_with(vacancy_check(arena, &cgroup, err), "not empty: 3 process");
	assert_succeeds(members_list(arena, top, &pids, err));
	assert_memory_equal(pids.items, ((uint32_t[]){7, 8, 9}), 3 * sizeof(uint32_t));
}

TEST(usage_is_absent_where_it_is_not_counted)
{
	AUTO_REMOVE const char *top = mock_new(arena);
	struct cgroup cgroup = mock_cgroup(arena, CGROUP_V2, top);
	struct cgroup_usage usage;

	mock_file(arena, top, "cpu.stat", "usage_usec 12\nuser_usec 5\n");
	mock_file(arena, top, "memory.events", "oom 9\noom_kill 2\noom_group_kill 0\n");
	mock_file(arena, top, "pids.events", "max 4\n");
	cgroup_read_usage(&cgroup, &usage);
	assert_int_equal(usage.cpu_ns.value, 12000);
	assert_int_equal(usage.oom_kills.value, 2);
	assert_int_equal(usage.pids_denied.value, 4);
	assert_false(usage.peak_memory.set || usage.peak_pids.set);
}

static const char *stats_of(struct arena *arena, const struct cgroup *cgroup)
{
	struct json_writer out = {.text.arena = arena};
	struct json *parsed;
	struct error err;

	cgroup_put_stats(&out, NULL, cgroup);
	assert_int_equal(json_parse(arena, out.text.data, out.text.length, &parsed, &err), 0);
	for (char *quote = out.text.data; (quote = strchr(quote, '"'));)
		*quote = '\'';
	return out.text.data;
}

TEST(stats_have_one_shape_on_both_versions)
{
	static const char *const files[][2] = {
		{"cpu.stat", "usage_usec 3\nuser_usec 2\nsystem_usec 1\nnr_periods 4\n"},
		{"cpu.pressure", "some avg10=0.50 total=7\n"},
		{"cpuacct.usage", "3000\n"},
		{"cpuset.cpus.effective", "0,2-3\n"},
		{"memory.max", "100\n"},
		{"memory.current", "10\n"},
		{"memory.swap.max", "max\n"},
		{"memory.swap.current", "1\n"},
		{"memory.stat", "file 6\ncache 8\n"},
		{"pids.max", "max\n"},
		{"pids.current", "2\n"},
		{"io.stat", "8:1 rbytes=5 wbytes=6 rios=1 wios=2 dbytes=9\n"},
		{"blkio.throttle.io_service_bytes_recursive",
		 "8:1 Read 5\n8:1 Write 6\nTotal 11\n"},
		{"hugetlb.2MB.current", "4\n"},
	};
	static const char *const both[] = {
		"'cpu':{'usage':{'total':3000,",
		"'throttling':{'periods':4}",
		"'pids':{'current':2}",
		("'ioServiceBytesRecursive':[{'major':8,'minor':1,'op':'Read','value':5},"
		 "{'major':8,'minor':1,'op':'Write','value':6}]"),
	};
	AUTO_REMOVE const char *top = mock_new(arena);
	struct cgroup v1 = mock_cgroup(arena, CGROUP_V1, top);
	struct cgroup v2 = mock_cgroup(arena, CGROUP_V2, top);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		mock_file(arena, top, files[i][0], files[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
		assert_contains(stats_of(arena, &v1), both[i]);
		assert_contains(stats_of(arena, &v2), both[i]);
	}
	assert_contains(stats_of(arena, &v1), "'cache':8");
	assert_contains(stats_of(arena, &v2),
			"'cache':6,'usage':{'limit':100,'usage':10,'failcnt':0},"
			"'swap':{'limit':18446744073709551615,'usage':11,");
	assert_contains(stats_of(arena, &v2), "'psi':{'some':{'avg10':0.50,'total':7}}");
	assert_contains(stats_of(arena, &v2), "'cpus':[0,2,3]");
	assert_contains(stats_of(arena, &v2), "'hugetlb':{'2MB':{'usage':4,'failcnt':0}}");
}

static int plan_groups(struct arena *arena, const char *root, const char *json,
		       struct rdt_groups *groups, struct error *err)
{
	struct intel_rdt config = {0};

	decode(arena, json, &intel_rdt_type, &config);
	return rdt_plan(arena, root, "id", &config, groups, err);
}

TEST(a_shared_rdt_class_is_never_changed_or_removed)
{
	AUTO_REMOVE const char *root = mock_new(arena);
	struct rdt_groups groups;

	mock_file(arena, root, "gold/schemata", "    L3:0=0ff;1=00f\n    MB:0= 50\n");
	assert_fails_with(plan_groups(arena, root, "{'closID':'none'}", &groups, err),
			  "beforehand");
	assert_fails_with(plan_groups(arena, root, "{'closID':'../x'}", &groups, err), "invalid");
	assert_fails_with(
		plan_groups(arena, root, "{'closID':'gold','schemata':['L3:1=ff']}", &groups, err),
		"another value for L3:1");
	assert_succeeds(plan_groups(
		arena, root, "{'closID':'gold','l3CacheSchema':'L3:0=FF','memBwSchema':'MB:0=50'}",
		&groups, err));
	assert_succeeds(rdt_destroy(&groups, err));
	assert_contains(mock_read(arena, root, "gold/schemata"), "1=00f");
}

TEST(own_rdt_groups_are_made_joined_and_removed)
{
	AUTO_REMOVE const char *root = mock_new(arena);
	struct intel_rdt config = {.l3_cache_schema = "L3:0=f\nMB:0=1", .mem_bw_schema = "MB:0=20"};
	struct cgroup cgroup = {0};
	struct cgroup_entry entry;

	assert_succeeds(plan_groups(arena, root, "{'enableMonitoring':true}", &cgroup.rdt, err));
	assert_succeeds(rdt_create(arena, &(struct rdt_groups){cgroup.rdt.control},
				   &(struct intel_rdt){0}, err));
	assert_fails_with(plan_groups(arena, root, "{}", &cgroup.rdt, err), "exists already");
	assert_succeeds(rdt_destroy(&cgroup.rdt, err));
	assert_int_equal(access(cgroup.rdt.control, F_OK), -1);

	/* The files that the kernel would make with the directories. */
	mock_file(arena, root, "id/schemata", "");
	mock_file(arena, root, "id/tasks", "");
	mock_file(arena, root, "id/mon_groups/id/tasks", "");
	mock_file(arena, root, "id/mon_groups/id/mon_data/mon_L3_00/llc_occupancy", "64\n");
	assert_succeeds(rdt_create(arena, &cgroup.rdt, &config, err));
	assert_string_equal(mock_read(arena, root, "id/schemata"), "L3:0=f\nMB:0=20");
	assert_succeeds(cgroup_entry_open(arena, &cgroup, 0, NULL, &entry, err));
	assert_succeeds(cgroup_entry_join(&entry, err));
	cgroup_entry_close(&entry);
	assert_string_equal(mock_read(arena, root, "id/tasks"), "0");
	assert_string_equal(mock_read(arena, root, "id/mon_groups/id/tasks"), "0");
	assert_contains(stats_of(arena, &cgroup), "'cmt_stats':[{'llc_occupancy':64}]");
}

RUN_TESTS(cmocka_unit_test(no_path_leaves_its_base),
	  cmocka_unit_test(a_hierarchy_is_found_among_the_mounts),
	  cmocka_unit_test(a_used_cgroup_is_refused),
	  cmocka_unit_test(usage_is_absent_where_it_is_not_counted),
	  cmocka_unit_test(stats_have_one_shape_on_both_versions),
	  cmocka_unit_test(a_shared_rdt_class_is_never_changed_or_removed),
	  cmocka_unit_test(own_rdt_groups_are_made_joined_and_removed))
