#include "scratch.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/mount_table.h"
#include "base/path.h"

TEST(the_mount_table_is_read_whole)
{
	char text[] =
		"36 35 98:1 /a\\040b /m\\012\\134n rw master:1 shared:2 - ext4 /dev/x rw,a\\054b\n"
		"37 36 0:5 / /empty ro - tmpfs  rw\n";
	struct mount_table table;
	const struct mount_entry *entry;

	assert_succeeds(mount_table_parse(arena, text, &table, err));
	entry = mount_table_find(&table, 36);
	assert_string_equal(entry->root, "/a b");
	assert_string_equal(entry->point, "/m\n\\n");
	assert_string_equal(entry->super_options, "rw,a\\054b");
	assert_int_equal(entry->device, makedev(98, 1));
	assert_true(entry->shared);
	entry = mount_table_find(&table, 37);
	assert_string_equal(entry->source, "");
	assert_false(entry->shared);
	assert_null(mount_table_find(&table, 35));
}

TEST(a_malformed_mount_table_is_an_error)
{
	static const char *const lines[] = {"1 2 0:5 / /", "1 2 0:5 / / rw tmpfs a rw",
					    "x 2 0:5 / / rw - a b c", "1 2 5 / / rw - a b c"};
	struct mount_table table;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_fails_with(
			mount_table_parse(arena, arena_strdup(arena, lines[i]), &table, err),
			"line 1 ");
}

static void assert_made_at(int root, const char *path, mode_t mode, const char *place)
{
	AUTO_CLOSE int fd = inroot_make(root, path, mode);
	struct stat made;
	struct stat found;

	assert_int_equal(fstat(fd, &made), 0);
	assert_int_equal(fstatat(root, place, &found, AT_SYMLINK_NOFOLLOW), 0);
	assert_int_equal(made.st_ino, found.st_ino);
	assert_int_equal(made.st_mode & S_IFMT, mode & S_IFMT);
}

TEST(no_path_leads_out_of_the_root)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	AUTO_CLOSE int root = inroot_make(scratch.dir, "root", S_IFDIR | 0755);
	struct strings names;

	assert_int_equal(symlinkat("../..", root, "up"), 0);
	assert_int_equal(symlinkat(scratch.path, root, "absolute"), 0);
	assert_int_equal(symlinkat("../missing/file", root, "dangling"), 0);
	assert_int_equal(symlinkat("loop", root, "loop"), 0);

	assert_made_at(root, "/../a//b/", S_IFDIR | 0755, "a/b");
	assert_made_at(root, "/up/c", S_IFREG | 0644, "c");
	assert_made_at(root, "/dangling", S_IFREG | 0644, "missing/file");
	assert_made_at(root, "/absolute/d", S_IFDIR | 0755,
		       arena_printf(arena, ".%s/d", scratch.path));
	assert_int_equal(inroot_make(root, "/loop/e", S_IFDIR | 0755), -1);
	assert_int_equal(errno, ELOOP);
	assert_succeeds(directory_list(arena, scratch.dir, ".", &names, err));
	assert_string_equal(text_join(arena, &names, " "), "root");
}

TEST(magic_links_are_not_followed)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

	assert_int_equal(inroot_open(root, "/proc/self/cwd", O_PATH), -1);
	assert_int_equal(errno, ELOOP);
}

TEST(files_are_replaced_whole_and_read_within_bounds)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct text text = {.arena = arena};
	struct strings names;

	assert_succeeds(file_create(scratch.dir, "f", "old text", 8, 0600, err));
	assert_fails_with(file_create(scratch.dir, "f", "", 0, 0600, err), "file exists");
	assert_succeeds(file_replace(scratch.dir, "f", "new", 3, 0600, err));
	assert_succeeds(file_read(scratch.dir, "f", 3, &text, err));
	assert_string_equal(text.data, "new");
	assert_int_equal(file_read(AT_FDCWD, "/dev/zero", 3, &text, err), -1);
	assert_int_equal(err->code, EFBIG);
	assert_succeeds(directory_list(arena, scratch.dir, ".", &names, err));
	assert_int_equal(names.count, 1);
}

TEST(paths_as_text)
{
	assert_string_equal(path_absolute(arena, "/a/b", "../../../c/./d//"), "/c/d");
	assert_string_equal(path_below("/a", "/a"), "");
	assert_null(path_below("/ab", "/a"));
	assert_string_equal(path_parent(arena, "/a"), "/");
}

RUN_TESTS(cmocka_unit_test(the_mount_table_is_read_whole),
	  cmocka_unit_test(a_malformed_mount_table_is_an_error),
	  cmocka_unit_test(no_path_leads_out_of_the_root),
	  cmocka_unit_test(magic_links_are_not_followed),
	  cmocka_unit_test(files_are_replaced_whole_and_read_within_bounds),
	  cmocka_unit_test(paths_as_text))
