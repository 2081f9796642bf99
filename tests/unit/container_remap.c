#include "test.h"

#include "container/remap.h"

#define FIRST 0x70000000U
#define IDS(...)                                                                                   \
	(&(struct ids){(uint32_t[]){__VA_ARGS__},                                                  \
		       sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)})

#define LARGE ((struct id_mapping){65536, 0x80000000U, 1000000})

static int make(struct arena *arena, struct id_mapping large, const struct ids *named,
		const struct ids *own, struct id_mappings *mappings, struct error *err)
{
	return remap_mappings(arena, FIRST, large, &(struct id_needs){*named, *own}, mappings, err);
}

static uint32_t host_id(const struct id_mappings *mappings, uint32_t id)
{
	uint32_t found = 0;

	assert_true(id_mappings_to_host(mappings, id, &found));
	return found;
}

/* The kernel refuses a map in which two lines overlap on either side. */
static void assert_no_overlap(const struct id_mappings *mappings)
{
	FOR_EACH(a, mappings)
		FOR_EACH(b, mappings)
			assert_true(a == b || (a->container_id - b->container_id >= b->size &&
					       a->host_id - b->host_id >= b->size));
}

TEST(ordinary_ids_take_one_line)
{
	struct id_mappings map;

	assert_succeeds(
		make(arena, (struct id_mapping){0}, IDS(0, 65535), &(struct ids){0}, &map, err));
	assert_int_equal(map.count, 1);
	assert_memory_equal(map.items, (&(struct id_mapping){0, FIRST, 65536}), sizeof(*map.items));
}

TEST(large_ids_stay_inside_the_range)
{
	const struct ids *used = IDS(65536, 65536 + 4096, 61184, 65536, 4000000000);
	struct id_mappings alone;
	struct id_mappings map;

	assert_succeeds(make(arena, LARGE, used, IDS(2000), &map, err));
	assert_no_overlap(&map);
	FOR_EACH(id, used)
		assert_in_range(host_id(&map, *id), FIRST + 1, FIRST + RANGE_SIZE - 1);
	assert_int_equal(host_id(&map, 0), FIRST);
	assert_int_equal(host_id(&map, 2000), 2000);
	assert_int_equal(host_id(&map, 2001), FIRST + 2001);

	assert_int_equal(host_id(&map, 65537), 0x80000001U);
	assert_int_equal(host_id(&map, 65535 + 1000000), 0x80000000U + 999999);

	/* Another container of the pod must agree. */
	assert_succeeds(make(arena, LARGE, IDS(4000000000), IDS(2000), &alone, err));
	assert_int_equal(host_id(&alone, 4000000000), host_id(&map, 4000000000));
}

TEST(too_many_large_ids_are_refused)
{
	struct id_mappings map;
	struct ids used = {0};

	while (used.count < 64) {
		uint32_t id = 100000 + 2 * (uint32_t)used.count;

		*list_add(arena, &used) = id;
	}
	assert_succeeds(make(arena, LARGE, &used, &(struct ids){0}, &map, err));
	assert_no_overlap(&map);
	*list_add(arena, &used) = 200000;
	assert_fails_with(make(arena, LARGE, &used, &(struct ids){0}, &map, err), "more than 64");
}

RUN_TESTS(cmocka_unit_test(ordinary_ids_take_one_line),
	  cmocka_unit_test(large_ids_stay_inside_the_range),
	  cmocka_unit_test(too_many_large_ids_are_refused))
