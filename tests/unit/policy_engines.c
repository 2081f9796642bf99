/* What real engines sent, and seeded changes to it: hardening never loosens, and is idempotent. */
#include "policy_trial.h"

#include "spec/mount_options.h"

#include <sys/mount.h>

#define RECORDINGS SOURCE_FILE("tests/data/engines")
#define ROUNDS 1500

static const char *const policies[] = {"hardened", "ephemeral", "untrusted"};

static struct strings recordings(struct arena *arena, struct error *err, const char *suffix)
{
	struct strings all;
	struct strings chosen = {0};

	assert_succeeds(directory_list(arena, AT_FDCWD, RECORDINGS, &all, err));
	FOR_EACH(name, &all)
		if (text_ends_with(*name, suffix))
			strings_add(arena, &chosen, *name);
	assert_true(chosen.count > 1);
	return chosen;
}

static void read_recording(struct trial *trial, const char *name, const struct json_type *type,
			   void *out)
{
	struct error *err = trial->err;

	memset(out, 0, type->size);
	assert_succeeds(json_decode_file(trial->arena, AT_FDCWD,
					 arena_printf(trial->arena, RECORDINGS "/%s", name), type,
					 out, err));
}

static struct trial *recorded(struct arena *arena, struct error *err, const char *policy,
			      const char *name)
{
	struct trial *trial = trial_new(arena, err, policy, "{}", "");

	read_recording(trial, name, &spec_type, &trial->spec);
	/* The recorded pids may be anyone's here. */
	FOR_EACH(entry, &trial->spec.platform.namespaces)
		if (entry->path && text_after(entry->path, "/proc/"))
			entry->path = "/proc/0/ns/none";
	return trial;
}

TEST(ordinary_recordings_pass_and_the_others_are_refused)
{
	static const struct pair refused[] = {
		{"docker-cap-add-device.config.json",
		 "the capabilities CAP_NET_ADMIN, CAP_SYS_ADMIN;"},
		{"docker-host-namespaces.config.json", "namespaces.allow_host"},
		{"docker-privileged.config.json", "a privileged container"},
	};
	const struct pairs expected = {(struct pair *)refused, ARRAY_SIZE(refused)};
	struct strings names = recordings(arena, err, ".config.json");

	for (size_t i = 0; i < ARRAY_SIZE(policies); i++) {
		FOR_EACH(name, &names) {
			int result = trial_harden(recorded(arena, err, policies[i], *name));

			if (pairs_get(&expected, *name))
				assert_refusal(result, err, pairs_get(&expected, *name));
			else
				assert_succeeds(result);
		}
	}
}

TEST(only_the_recorded_pause_container_has_no_deadline)
{
	struct strings names = recordings(arena, err, ".config.json");

	FOR_EACH(name, &names) {
		struct trial *trial = recorded(arena, err, "untrusted", *name);

		trial_harden(trial);
		assert_int_equal(trial->hardening.deadline_ms,
				 text_after(*name, "kubernetes-sandbox") ? 0 : 10000);
	}
}

TEST(recorded_execs_and_updates_are_hardened)
{
	struct trial *trial = recorded(arena, err, "hardened", "docker-plain.config.json");
	struct strings execs = recordings(arena, err, ".process.json");
	struct strings updates = recordings(arena, err, ".update.json");
	struct resources update;
	struct process process;

	assert_succeeds(trial_harden(trial));
	FOR_EACH(name, &execs) {
		read_recording(trial, *name, &process_type, &process);
		assert_succeeds(harden_exec(arena, &trial->policy, &trial->hardening, &trial->spec,
					    &process, err));
		assert_true(process.no_new_privileges);
		assert_null(strstr(encoded(arena, &process_type, &process), "CAP_SETFCAP"));
		strings_add(arena, &process.capabilities->permitted, "CAP_SYS_ADMIN");
		assert_refusal(harden_exec(arena, &trial->policy, &trial->hardening, &trial->spec,
					   &process, err),
			       err, "capabilities.allow");
	}
	FOR_EACH(name, &updates) {
		const char *before;

		read_recording(trial, *name, &resources_type, &update);
		before = encoded(arena, &resources_type, &update);
		assert_succeeds(trial_update(trial, &update));
		assert_string_equal(encoded(arena, &resources_type, &update), before);
	}
}

static uint64_t below(uint64_t *seed, uint64_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (*seed >> 32) * bound >> 32;
}

static struct optional_i64 any_limit(uint64_t *seed, int64_t unit)
{
	int64_t choice = (int64_t)below(seed, 12) - 2;

	return (struct optional_i64){choice > 0 ? choice * unit : -(choice == -1), choice > -2};
}

static void mutate(struct trial *trial, uint64_t *seed)
{
	static const char *const options[] = {"ro",    "rw",   "rro",	 "rrw",	   "suid",
					      "rsuid", "rdev", "rnodev", "noexec", "rnoexec"};
	static const struct pair annotations[] = {
		{"redoubt.pids.max", "9"},	{"redoubt.memory.max", "100m"},
		{"redoubt.cpu.max", "0.3"},	{"redoubt.non_root", "true"},
		{"redoubt.deadline", "1"},	{"redoubt.memory.no_swap", "true"},
		{"redoubt.scratch.size", "1m"}, {"redoubt.rootfs", "read-only"},
	};
	const struct pair *annotation = &annotations[below(seed, ARRAY_SIZE(annotations))];
	struct spec *spec = &trial->spec;
	struct resources *resources = &spec->platform.resources;

	resources->pids.limit = any_limit(seed, 5000);
	resources->memory.limit = any_limit(seed, 30 * MIB);
	resources->memory.swap = any_limit(seed, 60 * MIB);
	resources->cpu.quota = any_limit(seed, 6000);
	resources->cpu.period.value = 50000 * below(seed, 4);
	resources->cpu.period.set = resources->cpu.period.value || below(seed, 2);
	spec->root.readonly = below(seed, 2);
	spec->process->user.uid = (uint32_t)below(seed, 2);
	spec->process->no_new_privileges = below(seed, 2);
	FOR_EACH(mount, &spec->mounts)
		while (below(seed, 2))
			strings_add(trial->arena, &mount->options,
				    options[below(seed, ARRAY_SIZE(options))]);
	if (below(seed, 2))
		pairs_set(trial->arena, &spec->annotations, annotation->key, annotation->value);
}

static unsigned long restrictions(struct arena *arena, const struct mount *mount)
{
	struct mount_options options = mount_options_parse(arena, mount);

	return ((options.flags.set & ~options.recursive.clear) | options.recursive.set) &
	       (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC);
}

static void assert_subset(const struct strings *part, const struct strings *whole)
{
	FOR_EACH(item, part)
		assert_true(strings_contain(whole, *item));
}

static void assert_no_higher(struct optional_i64 after, struct optional_i64 before, uint64_t max)
{
	if (before.set && before.value > 0)
		assert_true(after.set && after.value > 0 && after.value <= before.value);
	if (max)
		assert_true(after.set && (uint64_t)after.value <= max);
}

static void assert_no_looser(struct trial *trial, const struct spec *before)
{
	const struct resources *old = &before->platform.resources;
	const struct spec *after = &trial->spec;
	const struct resources *new = &after->platform.resources;
	const struct policy *policy = &trial->policy;

	assert_no_higher(new->pids.limit, old->pids.limit, policy->pids.max);
	assert_no_higher(new->memory.limit, old->memory.limit, policy->memory.max.bytes);
	assert_no_higher(new->cpu.quota, old->cpu.quota, 0);
	if (old->memory.swap.value >= old->memory.limit.value)
		assert_no_higher(new->memory.swap, old->memory.swap, 0);
	if (old->cpu.quota.value > 0)
		assert_int_equal(new->cpu.period.value, old->cpu.period.value);
	assert_true(new->devices.count <= old->devices.count);
	assert_true(after->process->no_new_privileges);
	assert_true(after->process->user.uid || !before->process->user.uid);
	assert_true(!before->root.readonly || trial->hardening.rootfs == ROOTFS_READ_ONLY);
	assert_subset(&after->process->capabilities->bounding,
		      &before->process->capabilities->bounding);
	assert_subset(&after->process->capabilities->permitted,
		      &before->process->capabilities->permitted);
	assert_subset(&before->platform.masked_paths, &after->platform.masked_paths);
	assert_subset(&before->platform.readonly_paths, &after->platform.readonly_paths);
	FOR_EACH(entry, &before->platform.namespaces)
		assert_true(text_equal(spec_namespace(after, entry->type)->path, entry->path));
	assert_int_equal(after->mounts.count, before->mounts.count);
	for (size_t i = 0; i < after->mounts.count; i++)
		assert_int_equal(restrictions(trial->arena, &before->mounts.items[i]) &
					 ~restrictions(trial->arena, &after->mounts.items[i]),
				 0);
}

static const char *outcome(struct trial *trial)
{
	return arena_printf(trial->arena, "%s %s %s",
			    encoded(trial->arena, &spec_type, &trial->spec),
			    encoded(trial->arena, &hardening_type, &trial->hardening),
			    encoded(trial->arena, &policy_type, &trial->policy));
}

TEST(hardening_never_loosens_and_is_idempotent)
{
	struct strings names = recordings(arena, err, ".config.json");
	uint64_t seed = 1;
	int allowed = 0;

	for (int round = 0; round < ROUNDS && names.items; round++) {
		AUTO_FREE struct arena own = {0};
		const char *policy = policies[below(&seed, ARRAY_SIZE(policies))];
		struct trial *trial =
			recorded(&own, err, policy, names.items[below(&seed, names.count)]);
		struct spec before = {0};
		const char *text;

		mutate(trial, &seed);
		text = encoded(&own, &spec_type, &trial->spec);
		assert_succeeds(
			json_decode_text(&own, text, strlen(text), &spec_type, &before, err));
		if (trial_harden(trial) < 0)
			continue;
		allowed++;
		assert_no_looser(trial, &before);
		text = outcome(trial);
		assert_succeeds(trial_harden(trial));
		assert_string_equal(outcome(trial), text);
	}
	assert_true(allowed > ROUNDS / 2);
}

RUN_TESTS(cmocka_unit_test(ordinary_recordings_pass_and_the_others_are_refused),
	  cmocka_unit_test(only_the_recorded_pause_container_has_no_deadline),
	  cmocka_unit_test(recorded_execs_and_updates_are_hardened),
	  cmocka_unit_test(hardening_never_loosens_and_is_idempotent))
