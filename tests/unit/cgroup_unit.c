#include "cgroup_test.h"

#include <inttypes.h>

#include "cgroup/limits.h"
#include "cgroup/unit.h"

static const char *place_of(struct arena *arena, const char *path, bool user)
{
	struct systemd_unit unit = {.user = user};
	struct error err;

	if (unit_from_path(arena, path, "a+b", &unit, &err) < 0)
		return arena_strdup(arena, err.text);
	return unit_cgroup(arena, &unit);
}

TEST(a_path_names_a_scope_in_a_slice)
{
	assert_string_equal(place_of(arena, NULL, false), "/system.slice/redoubt-a\\x2bb.scope");
	assert_string_equal(place_of(arena, ":p:n", true), "/user.slice/p-n.scope");
	assert_string_equal(place_of(arena, "a-b-c.slice:p:n", false),
			    "/a.slice/a-b.slice/a-b-c.slice/p-n.scope");
	assert_string_equal(place_of(arena, "-.slice:p:/../n", false), "/p-\\x2f..\\x2fn.scope");
	assert_contains(place_of(arena, "/a/b", false), "slice:prefix:name");
	assert_contains(place_of(arena, "a.slice:p:n:x", false), "slice:prefix:name");
	assert_contains(place_of(arena, "../a.slice:p:n", false), "invalid slice name");
	assert_contains(place_of(arena, "a--b.slice:p:n", false), "invalid slice name");
}

static const char *shown(const struct unit_properties *list)
{
	struct text out = {.arena = list->arena};

	FOR_EACH(property, list) {
		text_printf(&out, "%s %s ", property->name, property->type);
		if (property->text)
			text_printf(&out, "%s;", text_printable(list->arena, property->text));
		else if (property->type[0] == 'a')
			text_printf(&out, "%s;", text_join(list->arena, &property->texts, ","));
		else
			text_printf(&out, "%" PRId64 ";", property->number);
	}
	return text_string(&out);
}

static const char *limits_shown(struct arena *arena, int layout, bool modern, const char *json)
{
	struct resources resources = resources_from(arena, json);
	struct cgroup cgroup = mock_cgroup(arena, layout, "/c");
	struct unit_abilities abilities = {modern, modern};
	struct unit_properties list = {.arena = arena};
	struct settings_list settings;
	struct error err;

	cgroup.unit.name = "c.scope";
	if (limits_plan(arena, &cgroup, &resources, &settings, &err) < 0 ||
	    unit_add_limits(&list, &settings, &abilities, &err) < 0)
		return arena_strdup(arena, err.text);
	return shown(&list);
}

TEST(limits_become_properties)
{
	static const struct {
		int layout;
		bool modern;
		const char *json, *properties;
	} cases[] = {
		{CGROUP_V2, true, "{'memory':{'limit':9,'swap':9},'pids':{'limit':-1}}",
		 "MemorySwapMax t 0;MemoryMax t 9;TasksMax t -1;"},
		{CGROUP_V2, true, "{'cpu':{'quota':12345,'cpus':'0,9'}}",
		 "CPUQuotaPeriodUSec t 100000;CPUQuotaPerSecUSec t 130000;AllowedCPUs ay "
		 "\\x01\\x02;"},
		{CGROUP_V2, true, "{'cpu':{'shares':1024,'idle':1}}", "CPUWeight t 0;"},
		{CGROUP_V2, false, "{'cpu':{'shares':1024,'idle':1}}", ""},
		{CGROUP_V2, true, "{'blockIO':{'weight':500}}", "IOWeight t 4500;"},
		{CGROUP_V2, false, "{'blockIO':{'weight':500}}", "IOWeight t 4950;"},
		{CGROUP_V2, true,
		 "{'unified':{'memory.high':'1K','pids.max':'0','memory.zswap.max':'0'}}",
		 "MemoryHigh t 1024;TasksMax t 1;"},
		{CGROUP_V2, true, "{'unified':{'cpu.max':'5 0'}}",
		 "invalid value for cpu.max: \"5 0\""},
		{CGROUP_V1, true, "{'memory':{'limit':9},'cpu':{'quota':-1,'period':5000}}",
		 "MemoryLimit t 9;CPUQuotaPeriodUSec t 5000;CPUQuotaPerSecUSec t -1;"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(
			limits_shown(arena, cases[i].layout, cases[i].modern, cases[i].json),
			cases[i].properties);
}

TEST(annotations_become_properties)
{
	static const char *const cases[][3] = {
		{"TimeoutStopUSec", "uint64 123", "TimeoutStopUSec t 123;"},
		{"TimeoutStopSec", "1.5", "TimeoutStopUSec t 1500000;"},
		{"Nice", "-3", "Nice i -3;"},
		{"Some", "@u 3", "Some u 3;"},
		{"Some", "false", "Some b 0;"},
		{"CollectMode", "'it\\'s'", "CollectMode s it's;"},
		{"After", "['a', \"b\"]", "After as a,b;"},
		{"After", "@as []", "After as ;"},
		{"After", "['a'", NULL},
		{"Some", "'a\\", NULL},
		{"Some", "byte 256", NULL},
		{"Some", "uint32 -1", NULL},
		{"Some", "word", NULL},
		{"Bad.Name", "1", NULL},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *key = arena_printf(arena, "org.systemd.property.%s", cases[i][0]);
		struct unit_properties list = {.arena = arena};
		struct pairs annotations = {0};

		pairs_set(arena, &annotations, "other", "x");
		pairs_set(arena, &annotations, key, cases[i][1]);
		if (!cases[i][2]) {
			assert_fails_with(unit_add_annotations(&list, &annotations, err), key);
			continue;
		}
		assert_succeeds(unit_add_annotations(&list, &annotations, err));
		assert_string_equal(shown(&list), cases[i][2]);
	}
}

TEST(device_rules_become_an_allow_list)
{
	struct unit_properties list = {.arena = arena};
	struct device_filter filter;

	assert_succeeds(device_filter_plan(arena, &(struct device_rules){0}, &filter, err));
	assert_succeeds(unit_add_devices(&list, &filter, err));
	assert_contains(
		shown(&list),
		"DevicePolicy s strict;DeviceAllow a(ss) char-*,m,block-*,m,/dev/char/1:3,rwm,");
	assert_contains(shown(&list), ",char-136,rwm,");
	filter.allow_by_default = true;
	assert_fails_with(unit_add_devices(&list, &filter, err), "only allow");
}

RUN_TESTS(cmocka_unit_test(a_path_names_a_scope_in_a_slice),
	  cmocka_unit_test(limits_become_properties),
	  cmocka_unit_test(annotations_become_properties),
	  cmocka_unit_test(device_rules_become_an_allow_list))
