/* Where a container's writes go: what is capped, what the host's users can reach, and swap. */
#include "policy_trial.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "/var/lib/kubelet/pods/d81f8dcc-57f5-4792-86d6-ae36c353669f"

/* Writes reach the source ('w'), do so and keep room free ('k'), are capped ('c') or fail ('r'). */
static char fate_of_writes(const struct mount *mount)
{
	if (mount->tending == TEND_ROOM)
		return 'k';
	return mount->capped ? 'c' : strings_contain(&mount->options, "rro") ? 'r' : 'w';
}

TEST(what_an_engine_binds_unasked_is_capped)
{
	static const char *const policies[] = {"compat", "persistent", "hardened", "ephemeral",
					       "untrusted"};
	static const struct {
		const char *source, *destination, *fates;
	} rows[] = {
		{"/var/lib/docker/containers/" ID "/hostname", "/etc/hostname", "wwccr"},
		{"/mock/overlay-containers/" ID "/userdata/resolv.conf", "/etc/resolv.conf",
		 "wwccr"},
		{POD "/etc-hosts", "/etc/hosts", "wwccr"},
		{"/bundle/run/.containerenv", "/run/.containerenv", "wwccr"},
		{"/srv/mine/hosts", "/etc/hosts", "wwwww"},
		{POD "/containers/app/1697d88f", "/dev/termination-log", "wwccc"},
		{"/var/lib/kubelet/pods/5c6d3b7e1f9a4c2d8e0b6a7f3d1c9e42/containers/static/"
		 "1697d88f",
		 "/log", "wwccc"},
		{POD "/containers/app/settings", "/settings", "wwwww"},
		{"/var/lib/docker/volumes/" ID "/_data", "/tmp", "wwkkc"},
		{"/var/lib/containerd/io.containerd.grpc.v1.cri/containers/" ID "/volumes/" ID,
		 "/data", "wwkkc"},
		{"/var/lib/docker/volumes/named/_data", "/tmp", "wwwww"},
		{"/var/lib/docker/volumes/ID/_data", "/tmp", "wwwww"},
		{POD "/volumes/kubernetes.io~empty-dir/data", "/data", "wwwww"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		char fates[ARRAY_SIZE(policies) + 1] = "";

		for (size_t j = 0; j < ARRAY_SIZE(policies); j++) {
			struct trial *trial = trial_new(arena, err, policies[j], "{}", "");
			struct mount *mount =
				trial_bind(trial, rows[i].source, rows[i].destination, "rbind");

			assert_succeeds(trial_harden(trial));
			fates[j] = fate_of_writes(mount);
		}
		assert_string_equal(fates, rows[i].fates);
	}
}

static const char *make_directory(struct arena *arena, const char *top, const char *name,
				  mode_t mode)
{
	const char *path = arena_printf(arena, "%s/%s", top, name);

	assert_int_equal(mkdir(path, mode) | chmod(path, mode), 0);
	return path;
}

static bool exposes(struct trial *trial)
{
	struct error *err = trial->err;

	trial->host.uid = geteuid();
	assert_succeeds(trial_harden(trial));
	return trial->hardening.syscalls.judge_set_id;
}

TEST(a_writable_place_is_exposed_unless_a_closed_directory_lies_above_it)
{
	AUTO_REMOVE const char *top = temporary_directory(arena);
	const char *closed = make_directory(arena, top, "closed", 0700);
	const char *inner = make_directory(arena, closed, "inner", 0777);
	struct trial *trial = binding(arena, err, "{}", inner, "rbind");
	struct mount_entry alias = *trial_gather(trial)->sources[0].place.mount;

	alias.root = arena_printf(arena, "%s/part", trial->facts->sources[0].place.inner_path);
	assert_int_equal(chmod(top, 0755), 0);
	assert_false(exposes(binding(arena, err, "{}", inner, "rbind")));
	assert_true(exposes(binding(arena, err, "{}", closed, "rbind")));
	assert_false(exposes(binding(arena, err, "{}", closed, "rbind ro")));

	trial = binding(arena, err, "{}", inner, "rbind");
	trial_bind(trial, top, "/top", "rbind");
	assert_true(exposes(trial) && trial->spec.mounts.items[0].exposed);

	trial = binding(arena, err, "{}", inner, "rbind");
	alias.id = UINT32_MAX;
	alias.point = arena_printf(arena, "%s/elsewhere", top);
	assert_non_null(host_mounts(&trial->host, err));
	*list_add(arena, &trial->host.mounts) = alias;
	assert_true(exposes(trial));

	/* A mount of more of the file system leads through the same closed directory. */
	trial = binding(arena, err, "{}", inner, "rbind");
	alias.root = "/";
	assert_non_null(host_mounts(&trial->host, err));
	*list_add(arena, &trial->host.mounts) = alias;
	assert_false(exposes(trial));

	trial = trial_new(arena, err, "persistent", "{}", "");
	trial->spec.root.path = inner;
	assert_false(exposes(trial));
	trial->spec.root.path = closed;
	assert_true(exposes(trial) && trial->hardening.root_exposed);
}

TEST(scratch_space_leaves_half_of_the_memory_to_the_workload)
{
	struct trial *trial = trial_new(arena, err, "hardened", "{}",
					"'linux':{'resources':{'memory':{'limit':134217728}}}");

	assert_succeeds(trial_harden(trial));
	assert_int_equal(trial->hardening.scratch_bytes, 64 * MIB);
}

static const char *updated(struct trial *trial, const char *text)
{
	struct error *err = trial->err;
	struct resources update = {0};

	decode_over(trial, text, &resources_type, &update);
	if (trial_update(trial, &update) < 0)
		return err->text;
	return encoded(trial->arena, &resources_type, &update);
}

TEST(an_update_lifts_no_bound_on_memory_or_swap)
{
	struct trial *plain = trial_new(arena, err, "hardened", "{}", "");
	struct trial *own =
		trial_new(arena, err, "hardened", "{}",
			  "'linux':{'resources':{'memory':{'limit':4096,'swap':4096}}}");
	struct trial *untrusted = trial_new(arena, err, "untrusted", "{}", "");

	assert_succeeds(trial_harden(plain) | trial_harden(own) | trial_harden(untrusted));
	assert_contains(updated(plain, "{'memory':{'limit':8192}}"), "\"swap\":16384");
	assert_contains(updated(own, "{'memory':{'limit':8192}}"), "{\"limit\":8192}");
	assert_contains(updated(own, "{'memory':{'limit':-1}}"), "4294967296,\"swap\":8589934592");
	assert_contains(updated(own, "{'unified':{'memory.max':'max'}}"), "\"limit\":4294967296");
	assert_contains(updated(own, "{'memory':{'swap':-1}}"), "refuses swap without a limit");
	assert_contains(updated(untrusted, "{'memory':{'disableOOMKiller':true}}"), "no_priority");
	assert_string_equal(updated(untrusted, "{'unified':{'memory.min':'1'}}"), "{}");
}

TEST(what_a_process_would_inherit_is_narrowed_for_exec_too)
{
	static const char unlimited[] =
		"{'args':['sh'],'cwd':'/','oomScoreAdj':-1000,"
		"'rlimits':[{'type':'RLIMIT_CORE','hard':99999,'soft':99999}]}";
	struct trial *trial = trial_new(arena, err, "untrusted", "{}", "");
	struct process exec = {0};

	trial_gather(trial)->may_dump_core = true;
	trial->facts->oom_score_adj = -998;
	assert_succeeds(trial_harden(trial));
	decode_over(trial, unlimited, &process_type, &exec);
	assert_succeeds(
		harden_exec(arena, &trial->policy, &trial->hardening, &trial->spec, &exec, err));
	for (int i = 0; i < 2; i++) {
		const struct process *process = i ? &exec : trial->spec.process;

		assert_true(process->oom_score_adj.set && process->oom_score_adj.value == 0);
		assert_int_equal(process->rlimits.count, 1);
		assert_true(process->rlimits.items[0].type == RLIMIT_CORE &&
			    process->rlimits.items[0].hard == 1);
	}
}

/* The facts are injected. The virtual machine's tests have real pages. */
TEST(huge_pages_are_bounded_as_memory_is_unless_someone_chose)
{
	static const struct {
		const char *policy, *settings;
		size_t limits;
	} rows[] = {
		{"hardened", "{}", 2},
		{"hardened", "{'memory':{'allow_huge_pages':true}}", 0},
		{"compat", "{}", 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct trial *trial = trial_new(arena, err, rows[i].policy, rows[i].settings, "");
		const struct resources *resources = &trial->spec.platform.resources;

		trial_gather(trial)->huge_page_sizes = text_split(arena, "2MB 1GB", " ");
		trial->facts->limits_huge_pages = true;
		assert_succeeds(trial_harden(trial));
		assert_int_equal(resources->hugepage_limits.count, rows[i].limits);
		FOR_EACH(pages, &resources->hugepage_limits)
			assert_int_equal(pages->limit, HOST_MEMORY / 2);
		assert_false(trial->hardening.syscalls.no_huge_pages);

		trial = trial_new(arena, err, rows[i].policy, rows[i].settings, "");
		trial_gather(trial)->huge_page_sizes = text_split(arena, "2MB", " ");
		trial->facts->limits_huge_pages = false;
		assert_succeeds(trial_harden(trial));
		assert_int_equal(trial->hardening.syscalls.no_huge_pages, rows[i].limits > 0);
	}
}

/* Anyone may raise a score, so a high one stands in for a caller's -1000. */
TEST(hardened_knows_the_score_that_a_process_would_inherit)
{
	struct trial *trial = trial_new(arena, err, "hardened", "{}", "");
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	assert_non_null(score);
	assert_true(fputs("1000", score) >= 0);
	assert_int_equal(fclose(score), 0);
	assert_int_equal(trial_gather(trial)->oom_score_adj, 1000);
	trial->facts->oom_score_adj = -1000;
	assert_succeeds(trial_harden(trial));
	assert_int_equal(trial->spec.process->oom_score_adj.value, -999);
}

RUN_TESTS(cmocka_unit_test(scratch_space_leaves_half_of_the_memory_to_the_workload),
	  cmocka_unit_test(what_an_engine_binds_unasked_is_capped),
	  cmocka_unit_test(a_writable_place_is_exposed_unless_a_closed_directory_lies_above_it),
	  cmocka_unit_test(an_update_lifts_no_bound_on_memory_or_swap),
	  cmocka_unit_test(what_a_process_would_inherit_is_narrowed_for_exec_too),
	  cmocka_unit_test(huge_pages_are_bounded_as_memory_is_unless_someone_chose),
	  cmocka_unit_test(hardened_knows_the_score_that_a_process_would_inherit))
