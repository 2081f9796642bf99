#include "scratch.h"

#include <sys/stat.h>

#include "layer/overlay_parts.h"

TEST(layers_come_topmost_first)
{
	static const struct pair rows[] = {
		{"rw,lowerdir=/a:/b,upperdir=/u,workdir=/w", "/u /a|/b "},
		{"ro,lowerdir+=/a:1,lowerdir+=/b", "- /a:1|/b "},
		{"lowerdir=/a\\134:b:/c\\054d\\040e,upperdir=/u:v", "/u:v /a:b|/c,d e "},
		{"rw,seclabel,lowerdir=/a,upperdir=/u,index=on,metacopy=on,volatile",
		 "/u /a ,metacopy=on,volatile"},
	};
	struct overlay_parts parts;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_succeeds(overlay_parts_parse(arena, rows[i].key, &parts, err));
		assert_string_equal(arena_printf(arena, "%s %s %s", parts.upper ? parts.upper : "-",
						 text_join(arena, &parts.lower, "|"), parts.format),
				    rows[i].value);
	}
	assert_fails_with(overlay_parts_parse(arena, "lowerdir=/a::/b", &parts, err), "data-only");
	assert_fails_with(overlay_parts_parse(arena, "lowerdir+=/a,datadir+=/b", &parts, err),
			  "data-only");
	assert_fails_with(overlay_parts_parse(arena, "rw,upperdir=/u", &parts, err), "no layer");
}

TEST(relative_layers_are_found_above_the_mount_point)
{
	AUTO_SCRATCH struct scratch storage = scratch_make(arena);
	struct mount_entry overlay = {.point = arena_printf(arena, "%s/id/merged", storage.path),
				      .super_options = "lowerdir=lower,upperdir=upper"};
	struct overlay_parts parts;

	assert_int_equal(mkdirat(storage.dir, "upper", 0700), 0);
	assert_fails_with(overlay_parts_find(arena, &overlay, &parts, err), "cannot be found");
	assert_int_equal(mkdirat(storage.dir, "lower", 0700), 0);
	assert_succeeds(overlay_parts_find(arena, &overlay, &parts, err));
	assert_string_equal(parts.lower.items[0], arena_printf(arena, "%s/lower", storage.path));
}

RUN_TESTS(cmocka_unit_test(layers_come_topmost_first),
	  cmocka_unit_test(relative_layers_are_found_above_the_mount_point))
