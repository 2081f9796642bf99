#include "test.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "confine/passwd.h"

static const char *or_none(const char *home)
{
	return home ? home : "none";
}

TEST(lines_as_images_have_them)
{
	static const struct pair cases[] = {
		{"a:x:6:7::/no:\nb:x:7:7::/yes:/bin/sh\nc:x:7:7::/later:\n", "/yes"},
		{"b:x:7:7::/yes", "/yes"},
		{"\r\n\r\nb:x:7:7::/yes\r\n", "/yes"},
		{"\xef\xbb\xbf#a:x:7:7::/no:\n  # a:x:7:7::/no:\nb:x:7:7::/yes:", "/yes"},
		{"b:x:7:7:Zo\xc3\xab:/h\xc3\xb6me dir:", "/h\xc3\xb6me dir"},
		{"a:x:4294967303:7::/no:\na:x:7x:7::/no:\na:x::7::/no:\na:x:-7:7::/no:", "none"},
		{"a:x:777777777777777777777777777777777777:7::/no:", "none"},
		{"b:x:7:7:::/bin/sh", "none"},
		{"b:x:7", "none"},
		{":\n::::::::::\n+", "none"},
		{"", "none"},
	};
	static const char with_nul[] = "\0\na:x:7\0:7::/no:\nb:x:7:7::/cut\0off:";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(
			or_none(passwd_find_home(arena, cases[i].key, strlen(cases[i].key), 7)),
			cases[i].value);
	assert_null(passwd_find_home(arena, with_nul, sizeof(with_nul) - 1, 7));
}

TEST(long_lines_are_read_and_a_home_that_is_no_path_is_not)
{
	const char *text = arena_printf(arena, "a:x:1:1:%0200000d:/a:\nb:x:2:2::/%0200000d:\n%s", 0,
					0, "c:x:3:3::/c:\n");

	assert_string_equal(or_none(passwd_find_home(arena, text, strlen(text), 1)), "/a");
	assert_null(passwd_find_home(arena, text, strlen(text), 2));
	assert_string_equal(or_none(passwd_find_home(arena, text, strlen(text), 3)), "/c");
}

TEST(only_a_regular_file_of_bounded_size_is_read)
{
	static const char line[] = "b:x:7:7::/yes:\n";
	char path[] = "/tmp/redoubt-passwd-XXXXXX";
	AUTO_CLOSE int fd = mkstemp(path);

	assert_int_equal(fd_write_all(fd, line, strlen(line)), 0);
	assert_string_equal(or_none(passwd_read_home(arena, path, 7)), "/yes");
	assert_null(passwd_read_home(arena, arena_printf(arena, "/proc/self/fd/%d", fd), 7));
	assert_int_equal(ftruncate(fd, PASSWD_MAX_BYTES + 1), 0);
	assert_null(passwd_read_home(arena, path, 7));

	assert_int_equal(unlink(path), 0);
	assert_null(passwd_read_home(arena, path, 7));
	assert_int_equal(mkfifo(path, 0600), 0);
	alarm(60);
	assert_null(passwd_read_home(arena, path, 7));
	alarm(0);
	assert_int_equal(unlink(path), 0);
	assert_null(passwd_read_home(arena, "/dev/zero", 7));
	assert_null(passwd_read_home(arena, "/", 7));
}

RUN_TESTS(cmocka_unit_test(lines_as_images_have_them),
	  cmocka_unit_test(long_lines_are_read_and_a_home_that_is_no_path_is_not),
	  cmocka_unit_test(only_a_regular_file_of_bounded_size_is_read))
