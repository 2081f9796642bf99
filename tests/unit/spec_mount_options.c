#include "test.h"

#include <sys/mount.h>

#include "spec/mount_options.h"

static struct mount_options parse(struct arena *arena, const char *words)
{
	return mount_options_parse(arena,
				   &(struct mount){.options = text_split(arena, words, " ")});
}

TEST(the_later_option_wins)
{
	struct mount_options options = parse(arena, "ro rw dev nodev noatime strictatime");

	assert_int_equal(options.flags.set, MS_NODEV | MS_STRICTATIME);
	assert_int_equal(options.flags.clear, MS_RDONLY);
}

TEST(recursive_forms_are_kept_apart)
{
	struct mount_options options = parse(arena, "rro rsuid relatime remount rsync");

	assert_int_equal(options.recursive.set, MS_RDONLY);
	assert_int_equal(options.recursive.clear, MS_NOSUID);
	assert_int_equal(options.flags.set, MS_RELATIME | MS_REMOUNT);
	assert_string_equal(text_join(arena, &options.data, ","), "rsync");
}

TEST(binds_and_propagation)
{
	struct mount_options options = parse(arena, "rbind bind idmap rprivate shared mode=1");

	assert_int_equal(options.bind, REACH_ALL);
	assert_int_equal(options.idmap, REACH_TOP);
	assert_int_equal(options.propagation.count, 2);
	assert_int_equal(options.propagation.items[0], MS_PRIVATE | MS_REC);
	assert_int_equal(options.propagation.items[1], MS_SHARED);
	assert_int_equal(parse(arena, "ro").bind, REACH_NONE);
	assert_int_equal(mount_options_parse(arena, &(struct mount){.type = "bind"}).bind,
			 REACH_TOP);
}

TEST(every_advertised_option_is_understood)
{
	struct strings names = mount_option_names(arena);

	assert_true(strings_contain(&names, "rnosymfollow"));
	assert_int_equal(parse(arena, text_join(arena, &names, " ")).data.count, 0);
}

RUN_TESTS(cmocka_unit_test(the_later_option_wins), cmocka_unit_test(recursive_forms_are_kept_apart),
	  cmocka_unit_test(binds_and_propagation),
	  cmocka_unit_test(every_advertised_option_is_understood))
