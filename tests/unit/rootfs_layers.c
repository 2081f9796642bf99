#include "scratch.h"

#include <sys/stat.h>

#include "rootfs/layers.h"

TEST(layers_come_topmost_first)
{
	static const struct pair rows[] = {
		{"rw,lowerdir=/a:/b,upperdir=/u,workdir=/w", "/u|/a|/b"},
		{"ro,lowerdir+=/a:1,lowerdir+=/b", "/a:1|/b"},
		{"lowerdir=/a\\134:b:/c\\054d\\040e,upperdir=/u:v", "/u:v|/a:b|/c,d e"},
	};
	struct strings layers;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_succeeds(layers_parse(arena, rows[i].key, &layers, err));
		assert_string_equal(text_join(arena, &layers, "|"), rows[i].value);
	}
	assert_fails_with(layers_parse(arena, "lowerdir=/a::/b", &layers, err), "data-only");
	assert_fails_with(layers_parse(arena, "lowerdir+=/a,datadir+=/b", &layers, err),
			  "data-only");
	assert_fails_with(layers_parse(arena, "rw,upperdir=/u", &layers, err), "no layer");
}

TEST(relative_layers_are_found_above_the_mount_point)
{
	AUTO_SCRATCH struct scratch storage = scratch_make(arena);
	struct mount_entry overlay = {.point = arena_printf(arena, "%s/id/merged", storage.path),
				      .super_options = "lowerdir=lower,upperdir=upper"};
	struct strings layers;

	assert_int_equal(mkdirat(storage.dir, "upper", 0700), 0);
	assert_fails_with(layers_find(arena, &overlay, &layers, err), "cannot be found");
	assert_int_equal(mkdirat(storage.dir, "lower", 0700), 0);
	assert_succeeds(layers_find(arena, &overlay, &layers, err));
	assert_string_equal(layers.items[1], arena_printf(arena, "%s/lower", storage.path));
}

RUN_TESTS(cmocka_unit_test(layers_come_topmost_first),
	  cmocka_unit_test(relative_layers_are_found_above_the_mount_point))
