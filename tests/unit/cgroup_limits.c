#include "cgroup_test.h"

#include <sys/sysinfo.h>

#include "base/log.h"
#include "cgroup/limits.h"
#include "cgroup/limits_versions.h"

static unsigned long host_swap;
static int warnings;

/* Takes the place of the C library's. */
int sysinfo(struct sysinfo *info)
{
	*info = (struct sysinfo){.totalswap = host_swap};
	return 0;
}

static void count_warning(enum log_level level, const char *message)
{
	(void)level, (void)message;
	warnings++;
}

/* "FILE=VALUE;..." for a new cgroup, or the error. */
static const char *planned(struct arena *arena, const struct cgroup *cgroup, const char *json)
{
	struct resources resources = resources_from(arena, json);
	struct text out = {.arena = arena};
	struct settings_list list;
	struct error err;

	if (limits_plan(arena, cgroup, &resources, &list, &err) < 0)
		return arena_printf(arena, "error: %s", err.text);
	FOR_EACH(setting, &list)
		if (!(setting->flags & SETTING_DEFAULT))
			text_printf(&out, "%s=%s;", setting->file, setting->value);
	return text_string(&out);
}

static const struct {
	const char *json, *v1, *v2;
} cases[] = {
	{"{'cpu':{'shares':0,'quota':0,'period':0},'memory':{'limit':0,'swap':0},'blockIO':{'"
	 "weight':0}}",
	 "", ""},
	{"{'cpu':{'shares':1024,'period':100000,'quota':-1,'idle':0,'burst':0},'pids':{'limit':-1},"
	 "'memory':{'limit':-1}}",
	 "", ""},
	{"{'pids':{'limit':0}}", "pids.max=1;", "pids.max=1;"},
	{"{'memory':{'limit':100,'swap':150,'reservation':50}}",
	 "memory.limit_in_bytes=100;memory.kmem.tcp.limit_in_bytes=100;"
	 "memory.memsw.limit_in_bytes=150;memory.soft_limit_in_bytes=50;",
	 "memory.swap.max=50;memory.max=100;memory.low=50;"},
	{"{'memory':{'limit':100,'swap':100}}",
	 "memory.limit_in_bytes=100;memory.kmem.tcp.limit_in_bytes=100;"
	 "memory.memsw.limit_in_bytes=100;",
	 "memory.swap.max=0;memory.max=100;"},
	{"{'memory':{'swap':100}}", "memory.memsw.limit_in_bytes=100;",
	 "error: unable to set swap limit without memory limit"},
	{"{'memory':{'swappiness':0,'disableOOMKiller':true}}",
	 "memory.oom_control=1;memory.swappiness=0;", ""},
	{"{'memory':{'swappiness':101}}",
	 "error: invalid memory swappiness value: 101 (valid range is 0-100)", ""},
	{"{'cpu':{'shares':2048,'quota':5000,'burst':7,'cpus':'0-1'}}",
	 "cpu.shares=2048;cpu.cfs_quota_us=5000;cpu.cfs_burst_us=7;cpuset.cpus=0-1;",
	 "cpu.weight=174;cpu.max=5000 100000;cpu.max.burst=7;cpuset.cpus=0-1;"},
	{"{'cpu':{'period':5000}}", "cpu.cfs_period_us=5000;", "cpu.max=max 5000;"},
	{"{'cpu':{'shares':1}}", "error: the minimum allowed cpu-shares is 2", "cpu.weight=1;"},
	{"{'cpu':{'realtimeRuntime':5}}", "cpu.rt_runtime_us=5;",
	 "error: invalid configuration: a real-time budget needs cgroup v1"},
	{"{'blockIO':{'weight':500,'throttleReadBpsDevice':[{'major':8,'minor':1,'rate':9}],'"
	 "throttleWriteIOPSDevice':[{'major':8,'minor':1,'rate':0}]}}",
	 "blkio.weight=500;blkio.throttle.read_bps_device=8:1 "
	 "9;blkio.throttle.write_iops_device=8:1 0;",
	 "io.bfq.weight=500;io.max=8:1 rbps=9;io.max=8:1 wiops=max;"},
	{"{'hugepageLimits':[{'pageSize':'2MB','limit':0}]}",
	 "hugetlb.2MB.limit_in_bytes=0;hugetlb.2MB.rsvd.limit_in_bytes=0;",
	 "hugetlb.2MB.max=0;hugetlb.2MB.rsvd.max=0;"},
	{"{'network':{'classID':3,'priorities':[{'name':'lo','priority':4}]}}",
	 "net_cls.classid=3;net_prio.ifpriomap=lo 4;",
	 "error: invalid configuration: a network class or priority needs cgroup v1"},
	{"{'rdma':{'mlx':{'hcaHandles':2}}}", "rdma.max=mlx hca_handle=2;",
	 "rdma.max=mlx hca_handle=2;"},
	{"{'pids':{'limit':5},'unified':{'pids.max':'6','io.max':'a\\nb\\n'}}",
	 "error: invalid configuration: \"unified\" needs cgroup v2",
	 "pids.max=5;pids.max=6;io.max=a;io.max=b;"},
	{"{'unified':{'cgroup.procs':'1'}}",
	 "error: invalid configuration: \"unified\" needs cgroup v2",
	 "error: invalid configuration: \"cgroup.procs\" is no limit"},
};

TEST(resources_become_writes)
{
	struct cgroup v1 = mock_cgroup(arena, CGROUP_V1, "/c");
	struct cgroup v2 = mock_cgroup(arena, CGROUP_V2, "/c");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(planned(arena, &v1, cases[i].json), cases[i].v1);
		assert_string_equal(planned(arena, &v2, cases[i].json), cases[i].v2);
	}
}

TEST(a_limit_needs_an_owned_directory)
{
	struct cgroup cgroup = mock_cgroup(arena, CGROUP_V2, "/c");

	cgroup.directories.items[0].owned = false;
	cgroup.rootless = true;
	assert_contains(planned(arena, &cgroup, "{'pids':{'limit':5}}"), "none is delegated");
	assert_string_equal(planned(arena, &cgroup, "{'pids':{'limit':-1}}"), "");
	assert_contains(planned(arena, &cgroup, "{'pids':{'limit':5}}"), "use --systemd-cgroup");
	cgroup.layout = CGROUP_HYBRID;
	assert_contains(planned(arena, &cgroup, "{'pids':{'limit':5}}"), "need root, or a host");
}

TEST(weights_rise_with_shares_through_both_defaults)
{
	assert_int_equal(cpu_weight_from_shares(2), 1);
	assert_int_equal(cpu_weight_from_shares(3), 2);
	assert_int_equal(cpu_weight_from_shares(100), 17);
	assert_int_equal(cpu_weight_from_shares(1024), 100);
	assert_int_equal(cpu_weight_from_shares(262143), 10000);
	for (uint64_t shares = 2; shares < 270000; shares += 7)
		assert_true(cpu_weight_from_shares(shares) <= cpu_weight_from_shares(shares + 7));
}

static int update(struct arena *arena, const char *top, const char *json, struct error *err)
{
	struct cgroup cgroup = mock_cgroup(arena, CGROUP_V2, top);
	struct resources resources = resources_from(arena, json);
	struct settings_list list;

	assert_succeeds(limits_plan(arena, &cgroup, &resources, &list, err));
	return limits_apply(&cgroup, &list, false, err);
}

TEST(a_missing_file_is_an_error_unless_it_changes_nothing)
{
	AUTO_REMOVE const char *top = mock_new(arena);

	mock_file(arena, top, "memory.max", "");
	mock_file(arena, top, "io.weight", "");
	assert_succeeds(update(arena, top, "{'memory':{'limit':9,'swap':9}}", err));
	assert_string_equal(mock_read(arena, top, "memory.max"), "9");
	assert_fails_with(update(arena, top, "{'memory':{'limit':9,'swap':10}}", err),
			  "has no memory.swap.max");
	assert_fails_with(update(arena, top, "{'pids':{'limit':9}}", err), "cannot set pids limit");
	assert_succeeds(update(arena, top, "{'blockIO':{'weight':1000}}", err));
	assert_string_equal(mock_read(arena, top, "io.weight"), "10000");
}

TEST(a_value_that_is_not_set_is_not_written)
{
	struct resources unset = {
		.memory = {.limit = {9},
			   .reservation = {9},
			   .swap = {-1},
			   .disable_oom_killer = {1}},
		.cpu = {.shares = {9}, .period = {9}, .quota = {9}, .realtime_runtime = {9}},
		.block_io = {.weight = {99}, .leaf_weight = {99}},
		.network.class_id = {9},
	};
	AUTO_REMOVE const char *top = mock_new(arena);
	struct cgroup v1 = mock_cgroup(arena, CGROUP_V1, top);
	struct cgroup v2 = mock_cgroup(arena, CGROUP_V2, top);
	struct settings_list list;

	assert_succeeds(limits_plan(arena, &v1, &unset, &list, err));
	assert_int_equal(list.count, 0);
	assert_succeeds(limits_plan(arena, &v2, &unset, &list, err));
	assert_int_equal(list.count, 0);
}

TEST(a_ban_on_swap_is_never_silently_absent)
{
	AUTO_REMOVE const char *top = mock_new(arena);
	struct cgroup cgroup = mock_cgroup(arena, CGROUP_V2, top);
	struct resources resources = resources_from(arena, "{'memory':{'limit':9,'swap':9}}");
	struct settings_list list;

	log_set_sink(count_warning, LOG_LEVEL_WARNING);
	assert_succeeds(limits_plan(arena, &cgroup, &resources, &list, err));
	host_swap = 1;
	assert_fails_with(limits_apply(&cgroup, &list, true, err), "no such controller");
	mock_file(arena, top, "memory.max", "");
	assert_succeeds(limits_apply(&cgroup, &list, true, err));
	assert_int_equal(warnings, 1);
	list.policy_bans_swap = true;
	assert_fails_with(limits_apply(&cgroup, &list, true, err), "no swap accounting");
	host_swap = 0;
	assert_succeeds(limits_apply(&cgroup, &list, true, err));
	assert_int_equal(warnings, 1);
}

TEST(only_a_default_bound_on_swap_may_be_absent)
{
	static const char *const files[] = {"memory.max", "memory.limit_in_bytes",
					    "memory.kmem.tcp.limit_in_bytes"};
	AUTO_REMOVE const char *top = mock_new(arena);
	struct resources resources = resources_from(arena, "{'memory':{'limit':9,'swap':18}}");
	struct settings_list list;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		mock_file(arena, top, files[i], "");
	log_set_sink(count_warning, LOG_LEVEL_WARNING);
	host_swap = 1;
	for (int layout = CGROUP_V1; layout <= CGROUP_V2; layout++) {
		struct cgroup cgroup = mock_cgroup(arena, layout, top);

		warnings = 0;
		resources.memory.swap_is_default = false;
		assert_succeeds(limits_plan(arena, &cgroup, &resources, &list, err));
		assert_fails_with(limits_apply(&cgroup, &list, true, err), "lacks that setting");
		resources.memory.swap_is_default = true;
		assert_succeeds(limits_plan(arena, &cgroup, &resources, &list, err));
		assert_succeeds(limits_apply(&cgroup, &list, true, err));
		assert_int_equal(warnings, 1);
	}
}

RUN_TESTS(cmocka_unit_test(resources_become_writes),
	  cmocka_unit_test(a_limit_needs_an_owned_directory),
	  cmocka_unit_test(weights_rise_with_shares_through_both_defaults),
	  cmocka_unit_test(a_missing_file_is_an_error_unless_it_changes_nothing),
	  cmocka_unit_test(a_value_that_is_not_set_is_not_written),
	  cmocka_unit_test(a_ban_on_swap_is_never_silently_absent),
	  cmocka_unit_test(only_a_default_bound_on_swap_may_be_absent))
