/* The filter cache gives back what was put in, or nothing. */
#include "test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "confine/confinement.h"
#include "confine/filter_cache.h"

#define CACHE "redoubt.d/filters"

static struct sock_filter code[] = {
	BPF_STMT(BPF_OP_LOAD, 0),
	BPF_STMT(BPF_OP_RETURN, SECCOMP_RET_TRAP),
};
static const struct bpf_program sample = {code, ARRAY_SIZE(code)};

static char directory[64];

static int enter_directory(void **state)
{
	(void)state;
	snprintf(directory, sizeof(directory), "/tmp/redoubt-cache-XXXXXX");
	return !mkdtemp(directory) || chdir(directory) || setenv("XDG_RUNTIME_DIR", directory, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int remove_directory(void **state)
{
	(void)state;
	return chdir("/") || nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct text key_of(struct arena *arena, int number)
{
	struct text key = {.arena = arena};

	text_printf(&key, "key %d", number);
	return key;
}

static void put(struct arena *arena, int number, const char *library)
{
	struct text key = key_of(arena, number);

	filter_cache_write(CACHE, &key, library, &sample);
}

static bool hits(struct arena *arena, int number)
{
	struct text key = key_of(arena, number);
	struct bpf_program program;

	if (!filter_cache_read(arena, CACHE, &key, &program))
		return false;
	assert_int_equal(program.length, sample.length);
	assert_memory_equal(program.code, code, sizeof(code));
	return true;
}

static struct strings entries(struct arena *arena)
{
	struct error error, *err = &error;
	struct strings names = {0};

	assert_succeeds(directory_list(arena, AT_FDCWD, CACHE, &names, err));
	FOR_EACH(name, &names)
		*name = arena_printf(arena, CACHE "/%s", *name);
	return names;
}

static const char *only_entry(struct arena *arena)
{
	struct strings names = entries(arena);

	assert_int_equal(names.count, 1);
	return names.items ? names.items[0] : "";
}

TEST(any_damage_is_a_miss)
{
	struct text entry = {.arena = arena};
	const char *path;

	put(arena, 1, "/bin/sh");
	assert_true(hits(arena, 1));
	assert_false(hits(arena, 2));
	path = only_entry(arena);
	assert_succeeds(file_read(AT_FDCWD, path, MIB, &entry, err));
	for (size_t bit = 0; bit < 8 * entry.length; bit++) {
		entry.data[bit / 8] ^= 1 << bit % 8;
		assert_succeeds(file_replace(AT_FDCWD, path, entry.data, entry.length, 0600, err));
		assert_false(hits(arena, 1));
		entry.data[bit / 8] ^= 1 << bit % 8;
	}
	for (size_t size = 0; size <= entry.length + 1; size++) {
		assert_succeeds(file_replace(AT_FDCWD, path, entry.data, size, 0600, err));
		assert_int_equal(hits(arena, 1), size == entry.length);
	}
}

TEST(only_private_regular_files_count)
{
	const char *path;

	put(arena, 1, NULL);
	path = only_entry(arena);
	assert_int_equal(chmod(path, 0620), 0);
	assert_false(hits(arena, 1));
	assert_int_equal(chmod(path, 0600) | chmod(CACHE, 0707), 0);
	assert_false(hits(arena, 1));
	assert_int_equal(chmod(CACHE, 0700), 0);
	assert_true(hits(arena, 1));
	assert_int_equal(rename(path, "moved"), 0);
	assert_int_equal(symlink("../../moved", path), 0);
	assert_false(hits(arena, 1));
	assert_int_equal(unlink(path), 0);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_false(hits(arena, 1));
	put(arena, 1, NULL);
	assert_true(hits(arena, 1));
}

TEST(another_library_is_a_miss)
{
	assert_succeeds(file_create(AT_FDCWD, "library", "old", 3, 0600, err));
	put(arena, 1, "library");
	assert_true(hits(arena, 1));
	assert_succeeds(file_replace(AT_FDCWD, "library", "new", 3, 0600, err));
	assert_false(hits(arena, 1));
}

TEST(the_oldest_entries_make_room)
{
	put(arena, 0, NULL);
	assert_int_equal(utimensat(AT_FDCWD, only_entry(arena), (struct timespec[2]){0}, 0), 0);
	for (int number = 1; number <= FILTER_CACHE_ENTRIES; number++)
		put(arena, number, NULL);
	assert_int_equal(entries(arena).count, FILTER_CACHE_ENTRIES);
	for (int number = 0; number <= FILTER_CACHE_ENTRIES; number++)
		assert_int_equal(hits(arena, number), number > 0);
}

static struct bpf_program prepare(struct arena *arena, struct filter_profile *profile,
				  struct syscall_policy policy)
{
	struct spec spec = {.platform.seccomp = profile};
	struct confine_request request = {.spec = &spec, .syscalls = &policy};
	struct error error, *err = &error;
	struct filter filter;

	assert_succeeds(filter_prepare(arena, &(struct host){arena}, &request, &filter, err));
	filter_save(&filter);
	return filter.plain;
}

TEST(planning_writes_nothing)
{
	struct syscall_policy strict = {"strict"};
	struct confine_request request = {"id", &(struct spec){0}, .syscalls = &strict};
	struct confinement *plan = confine_plan(arena, &(struct host){arena}, &request, err);

	assert_non_null(plan);
	assert_int_equal(access("redoubt.d", F_OK), -1);
	assert_succeeds(confine_provide(plan, err));
	assert_int_equal(entries(arena).count, 1);
}

TEST(every_input_is_in_the_key)
{
	struct filter_profile profile = {.default_action = FILTER_ERRNO};
	struct syscall_policy allowing = {"strict"};

	strings_add(arena, &allowing.allow, "ptrace");
	prepare(arena, NULL, (struct syscall_policy){"strict"});
	prepare(arena, NULL, (struct syscall_policy){"untrusted"});
	prepare(arena, NULL, (struct syscall_policy){"strict", .allow_32bit = true});
	prepare(arena, NULL, (struct syscall_policy){"strict", .allow_set_id = true});
	prepare(arena, NULL, allowing);
	prepare(arena, &profile, allowing);
	profile.default_errno_ret = (struct optional_u32){ENOSYS, true};
	prepare(arena, &profile, allowing);
	profile.listener_metadata = "no input of the program";
	prepare(arena, &profile, allowing);
	assert_int_equal(entries(arena).count, 7);
}

TEST(a_damaged_entry_is_compiled_again_and_a_sound_one_is_not)
{
	struct syscall_policy strict = {"strict"};
	struct bpf_program first = prepare(arena, NULL, strict), again;
	struct stat sound, later;

	assert_int_equal(stat(only_entry(arena), &sound), 0);
	prepare(arena, NULL, strict);
	assert_int_equal(stat(only_entry(arena), &later), 0);
	assert_int_equal(later.st_ino, sound.st_ino);

	assert_int_equal(truncate(only_entry(arena), sound.st_size - 100), 0);
	again = prepare(arena, NULL, strict);
	assert_int_equal(again.length, first.length);
	assert_memory_equal(again.code, first.code, first.length * sizeof(*first.code));
	assert_int_equal(stat(only_entry(arena), &later), 0);
	assert_int_equal(later.st_size, sound.st_size);
}

TEST(without_a_cache_it_compiles)
{
	assert_succeeds(file_create(AT_FDCWD, "redoubt.d", "", 0, 0600, err));
	assert_true(prepare(arena, NULL, (struct syscall_policy){"strict"}).length > 100);
	assert_int_equal(unsetenv("XDG_RUNTIME_DIR"), 0);
	assert_true(prepare(arena, NULL, (struct syscall_policy){"strict"}).length > 100);
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, enter_directory, remove_directory)

RUN_TESTS(IN_DIRECTORY(any_damage_is_a_miss), IN_DIRECTORY(only_private_regular_files_count),
	  IN_DIRECTORY(another_library_is_a_miss), IN_DIRECTORY(the_oldest_entries_make_room),
	  IN_DIRECTORY(planning_writes_nothing), IN_DIRECTORY(every_input_is_in_the_key),
	  IN_DIRECTORY(a_damaged_entry_is_compiled_again_and_a_sound_one_is_not),
	  IN_DIRECTORY(without_a_cache_it_compiles))
