/* Policy files and the settings file: what they mean, and how a mistake is told. */
#include "policy_trial.h"

#include <sys/socket.h>
#include <unistd.h>

static const char *put(struct arena *arena, const char *directory, const char *name,
		       const char *text)
{
	const char *path = arena_printf(arena, "%s/%s", directory, name);
	struct error *err = &(struct error){0};

	text = requote(arena, text);
	assert_succeeds(file_replace(AT_FDCWD, path, text, strlen(text), 0644, err));
	return path;
}

TEST(the_built_in_policies_have_their_documented_values)
{
	struct policy policy;

	assert_succeeds(policy_load(arena, "compat", &policy, err));
	policy.description = NULL;
	assert_string_equal(encoded(arena, &policy_type, &policy),
			    "{\"version\":1,\"name\":\"compat\"}");

	assert_succeeds(policy_load(arena, "hardened", &policy, err));
	assert_true(policy.rootfs == ROOTFS_READ_ONLY && policy.scratch.bytes == 256 * MIB);
	assert_true(policy.pids.fallback == 1024 && policy.pids.max == 32768);
	assert_true(policy.memory.fallback.percent == 50 && !policy.memory.max.bytes);
	assert_true(policy.remap && !policy.non_root && policy.syscalls.allow_set_id);
	assert_string_equal(policy.syscalls.profile, "strict");

	assert_succeeds(policy_load(arena, "persistent", &policy, err));
	assert_true(policy.rootfs == ROOTFS_AS_CONFIGURED && !policy.scratch.paths.count);
	assert_true(policy.remap && policy.no_new_privs && policy.mounts.restricted);

	assert_succeeds(policy_load(arena, "ephemeral", &policy, err));
	assert_true(policy.rootfs == ROOTFS_EPHEMERAL && policy.scratch.bytes == 2 * GIB);
	assert_true(policy.remap && policy.syscalls.allow_set_id);

	assert_succeeds(policy_load(arena, "untrusted", &policy, err));
	assert_true(policy.scratch.bytes == 50 * MIB && policy.pids.max == 64);
	assert_true(policy.memory.max.bytes == 256 * MIB && policy.memory.no_swap);
	assert_true(policy.millicpus.max == 500 && policy.deadline_ms == 10000);
	assert_true(policy.non_root && policy.traffic.filtered && policy.mounts.restricted);
	assert_string_equal(policy.syscalls.profile, "untrusted");
}

TEST(a_policy_is_chosen_by_flag_then_program_then_settings)
{
	static const struct {
		const char *flag, *program, *setting, *chosen;
	} rows[] = {
		{"compat", "redoubt-untrusted", "ephemeral", "compat"},
		{NULL, "/usr/bin/redoubt-untrusted", "ephemeral", "untrusted"},
		{NULL, "/opt/redoubt-compat/redoubt", "ephemeral", "ephemeral"},
		{NULL, "runc", NULL, "hardened"},
		{NULL, NULL, NULL, "hardened"},
	};
	struct policy policy;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct settings settings = {.policy = rows[i].setting};

		assert_succeeds(policy_select(arena, rows[i].flag, rows[i].program, &settings,
					      &policy, err));
		assert_string_equal(policy.name, rows[i].chosen);
	}
	assert_fails_with(
		policy_select(arena, NULL, "redoubt-untrustd", &(struct settings){0}, &policy, err),
		"the nearest is \"untrusted\"");
	assert_fails_with(
		policy_select(arena, NULL, "redoubt-a.json", &(struct settings){0}, &policy, err),
		"not a file");
	assert_fails_with(policy_select(arena, "", NULL, &(struct settings){0}, &policy, err),
			  "unknown policy");
}

TEST(a_policy_changes_only_what_it_names)
{
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	struct policy policy;

	put(arena, directory, "base.json", "{'extends':'untrusted','memory':{'max':'1.5g'}}");
	put(arena, directory, "jobs.json", "{'extends':'base','deadline':'1m30s'}");
	assert_succeeds(policy_load_from(arena, directory, "jobs", &policy, err));
	assert_string_equal(policy.name, "jobs");
	assert_true(policy.memory.max.bytes == 1536 * MIB && policy.memory.no_swap);
	assert_true(policy.deadline_ms == 90000 && policy.pids.max == 64);

	assert_succeeds(policy_load(arena, put(arena, directory, "a", "{'extends':'base.json'}"),
				    &policy, err));
	assert_true(policy.memory.max.bytes == 1536 * MIB);

	assert_succeeds(
		policy_load(arena, put(arena, directory, "b", "\xEF\xBB\xBF{\r\n'remap':null\r\n}"),
			    &policy, err));
	assert_true(policy.remap && policy.mounts.restricted);
}

TEST(values_read_as_people_type_them_and_survive_saving)
{
	struct trial *trial = trial_new(
		arena, err, "untrusted",
		"{'scratch':{'size':'10 MB','extra_paths':['/srv//x/']},'pids':{'max':'100'},"
		"'memory':{'default':1000001,'max':'25%'},'cpu':{'default':'250m','max':1.125},"
		"'deadline':0.5,'capabilities':{'allow':['net_raw']},"
		"'devices':{'allow':['c 10:229','b 8:*']},'namespaces':{'allow_host':['ipc']},"
		"'network':{'allow':['192.0.2.1','10.0.0.0/8:80-89','2001:db8::/32','[::1]:443']},"
		"'audit':{'cpu':2,'cpu_sustained':'1h','memory':'1G','denied_calls':5}}",
		"");
	const struct policy *policy = &trial->policy;
	const struct traffic_rule *rules = policy->traffic.allow.items;
	const char *saved = encoded(arena, &policy_type, policy);
	struct policy again = {0};

	assert_true(policy->scratch.bytes == 10 * MIB && policy->pids.max == 100);
	assert_string_equal(policy->scratch.extra_paths.items[0], "/srv/x");
	assert_true(policy->millicpus.fallback == 250 && policy->millicpus.max == 1125);
	assert_true(policy->deadline_ms == 500 && policy->audit.sustained_ms == 3600000);
	assert_string_equal(policy->capabilities.allow.items[0], "CAP_NET_RAW");
	assert_true(rules[0].family == AF_INET && rules[0].prefix_length == 32 &&
		    rules[0].first_port == 0 && rules[0].last_port == 65535);
	assert_true(rules[1].address[0] == 10 && rules[1].first_port == 80 &&
		    rules[1].last_port == 89);
	assert_true(rules[2].family == AF_INET6 && rules[2].prefix_length == 32);
	assert_true(rules[3].address[15] == 1 && rules[3].last_port == 443);

	assert_succeeds(json_decode_text(arena, saved, strlen(saved), &policy_type, &again, err));
	assert_string_equal(encoded(arena, &policy_type, &again), saved);
	assert_memory_equal(again.traffic.allow.items, rules, 4 * sizeof(*rules));
	assert_true(again.memory.fallback.bytes == 1000001 && again.memory.max.percent == 25);
}

TEST(a_mistake_is_told_with_its_file_and_key)
{
	static const struct pair rows[] = {
		{"{'rotfs':'ephemeral'}", "rotfs: unknown key; the nearest is \"rootfs\""},
		{"{'pids':{'mx':5}}", "pids.mx: unknown key; the nearest is \"max\""},
		{"{'Remap':false}", "the nearest is \"remap\""},
		{"{'remap':'no'}", "remap: expected a boolean"},
		{"{'rootfs':''}", "rootfs: "},
		{"{'rootfs':'readonly'}", "the nearest is read-only"},
		{"{'version':2}", "version: 2 is out of range"},
		{"{'pids':{'max':0}}", "pids.max: expected a count"},
		{"{'pids':{'max':-1}}", "pids.max: expected a count"},
		{"{'memory':{'max':'lots'}}", "memory.max: expected a size such as"},
		{"{'memory':{'max':'101%'}}", "memory.max: expected a whole share"},
		{"{'cpu':{'max':'1s'}}", "cpu.max: expected a number of CPUs"},
		{"{'cpu':{'max':0.001}}", "cpu.max: expected a number of CPUs"},
		{"{'deadline':''}", "deadline: expected a time"},
		{"{'deadline':0.0001}", "deadline: expected a time"},
		{"{'seccomp':{'profile':'strikt'}}", "the nearest is strict"},
		{"{'seccomp':{'allow':['ptrace()']}}", "seccomp.allow[0]: expected a system call"},
		{"{'capabilities':{'allow':['NET_ADMN']}}", "the nearest is \"CAP_NET_ADMIN\""},
		{"{'devices':{'allow':['/dev/fuse']}}", "devices.allow[0]: expected a type"},
		{"{'namespaces':{'allow_host':['net']}}", "namespaces.allow_host[0]: invalid"},
		{"{'mounts':{'allow_writable':['srv']}}", "expected an absolute path"},
		{"{'network':{'allow':['192.0.2.1']}}", "unless network.filter is true"},
		{"{'network':{'allow':['example.org:80']}}",
		 "network.allow[0]: expected addresses"},
		{"{'network':{'allow':['192.0.2.1:9-8']}}", "expected addresses"},
		{"{'network':{'allow':['192.0.2.1:65536']}}", "expected addresses"},
		{"{'network':{'allow':['192.0.2.0/33']}}", "expected addresses"},
		{"{'network':{'allow':['[::1']}}", "expected addresses"},
		{"{'network':{'allow':['10.1.2.3/8']}}", "bits set beyond its /8"},
		{"{'rootfs':'ephemeral','scratch':{'size':'none'}}", "scratch.size: an ephemeral"},
		{"{'scratch':{'extra_paths':['/']}}", "cannot be a path"},
		{"{'audit':{'cpu_sustained':5}}", "without audit.cpu"},
		{"{'open_to_annotations':['dedline']}", "the nearest is \"deadline\""},
		{"{'extends':'compt'}", "extends: unknown policy \"compt\""},
		{"{'extends':'gone.json'}", "gone.json is missing"},
		{"{'extends':''}", "extends: expected a policy"},
		{"{'extends':'mine'}", "in a loop"},
		{"{'extends':'./mine.json'}", "in a loop"},
		{"{'remap':true,'remap':false}", "duplicate key"},
		{"{\n'remap':true,\n}", "line 2, column 13"},
		{"[]", "expected an object"},
		{"", "mine.json"},
	};
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	struct policy policy = {.name = "untouched"};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const char *path = put(arena, directory, "mine.json", rows[i].key);

		assert_fails_with(policy_load_from(arena, directory, "mine", &policy, err),
				  rows[i].value);
		assert_contains(err->text, path);
		assert_string_equal(policy.name, "untouched");
	}
	assert_fails_with(policy_load_from(arena, directory, "min", &policy, err),
			  "the nearest is \"mine\"");
	put(arena, directory, "hardened.json", "{}");
	assert_fails_with(policy_load_from(arena, directory, "hardened", &policy, err),
			  "a built-in policy's");
	assert_fails_with(policy_load_from(arena, directory, "untrusted", &policy, err),
			  "a built-in policy's");
}

TEST(settings_may_be_missing_but_not_wrong)
{
	static const struct pair mistakes[] = {
		{"{'polcy':'compat'}", "polcy: unknown key; the nearest is \"policy\""},
		{"{'policy':'mine.json'}", "an absolute path"},
		{"{'policy':''}", "policy: expected a name"},
		{"{'audit_log':'audit.log'}", "audit_log: expected an absolute path"},
		{"", "config.json"},
	};
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	const char *path = arena_printf(arena, "%s/config.json", directory);
	struct settings settings;

	assert_succeeds(settings_load_from(arena, path, &settings, err));
	assert_null(settings.policy);
	assert_int_equal(symlink("gone", path), 0);
	assert_fails_with(settings_load_from(arena, path, &settings, err), "leads nowhere");
	put(arena, directory, "config.json", "{'version':1,'policy':'a','audit_log':'/b'}");
	assert_succeeds(settings_load_from(arena, path, &settings, err));
	assert_string_equal(settings.policy, "a");
	assert_string_equal(settings.audit_log, "/b");
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		put(arena, directory, "config.json", mistakes[i].key);
		assert_fails_with(settings_load_from(arena, path, &settings, err),
				  mistakes[i].value);
	}
}

RUN_TESTS(cmocka_unit_test(the_built_in_policies_have_their_documented_values),
	  cmocka_unit_test(a_policy_is_chosen_by_flag_then_program_then_settings),
	  cmocka_unit_test(a_policy_changes_only_what_it_names),
	  cmocka_unit_test(values_read_as_people_type_them_and_survive_saving),
	  cmocka_unit_test(a_mistake_is_told_with_its_file_and_key),
	  cmocka_unit_test(settings_may_be_missing_but_not_wrong))
