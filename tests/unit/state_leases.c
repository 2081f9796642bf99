#include "scratch.h"

#include "base/fd.h"
#include "state/lease.h"
#include "state/store.h"

TEST(the_pool_reads_alike_however_it_was_saved)
{
	static const char *const forms[] = {
		"redoubt:100000:131072",
		"\xef\xbb\xbfredoubt:100000:131072\r\n",
		"\n\nzoë:1:2\r\n# redoubt:1:1\nredoubt2:1:1\n\n redoubt : 100000 : 131072 \n\n",
	};
	struct id_pool pool;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		assert_succeeds(id_pool_parse(forms[i], "redoubt:300000:999999\n", "", &pool, err));
		assert_int_equal(pool.start.first_uid, 100000);
		assert_int_equal(pool.start.first_gid, 300000);
		assert_int_equal(pool.ranges, 2);
	}
	assert_succeeds(id_pool_parse("", "other:1:2", "", &pool, err));
	assert_int_equal(pool.start.first_uid, 0x70000000);
}

TEST(the_large_ids_are_nobody_elses)
{
	static const struct {
		const char *subids, *nsswitch;
		uint32_t count;
	} rows[] = {
		{"user:100000:65536", "passwd: files systemd sss", 0x7FFE0000},
		{"user:2148483648:65536", "", 1000000},
		{"containers:2147483647:2147483648", "", 0},
		{"", "passwd: files cache_oslogin oslogin\r\n", 0},
		{"redoubt:100000:65536", "", 0},
		{"redoubt-large:100000:70000\nuser:2148483648:65536", "passwd: oslogin", 70000},
	};
	struct id_pool pool;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_succeeds(id_pool_parse(rows[i].subids, rows[i].subids, rows[i].nsswitch,
					      &pool, err));
		assert_int_equal(pool.large_ids, rows[i].count);
	}
}

TEST(a_bad_pool_is_an_error)
{
	static const struct pair rows[] = {
		{"redoubt:0:65536", "from 65536 up"},
		{"redoubt:65536:65535", "at least 65536"},
		{"redoubt:4294901760:65536", "below 2^32"},
		{"redoubt:65536", "redoubt:FIRST:COUNT"},
		{"redoubt:65536:65536\nredoubt:200000:65536", "more than one"},
		{"", "/etc/subuid has none"},
	};
	struct id_pool pool;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_fails_with(id_pool_parse(rows[i].key, "redoubt:65536:65536", "", &pool, err),
				  rows[i].value);
}

/* The index of the range that the holder gets from a pool of three, or -1. */
static int take(struct arena *arena, const struct scratch *host, const char *holder,
		const char *pod, struct error *err)
{
	static const struct id_pool pool = {{RANGE_SIZE, 10 * RANGE_SIZE}, 3};
	const char *path = arena_printf(arena, "%s/%s", host->path, holder);
	AUTO_CLOSE int dir = directory_open_or_make(path, 0700, err);
	struct id_range range;

	if (lease_take(&(struct lease_request){host->path, &pool, path, dir, NULL, pod}, &range,
		       err) < 0)
		return -1;
	assert_int_equal(range.first_gid - range.first_uid, 9 * RANGE_SIZE);
	return (int)(range.first_uid / RANGE_SIZE) - 1;
}

static void release(const struct scratch *host, const char *holder, struct error *err)
{
	AUTO_CLOSE int dir = openat(host->dir, holder, O_PATH | O_CLOEXEC);

	assert_succeeds(lease_release(host->path, dir, err));
}

TEST(ranges_go_round_and_run_out)
{
	AUTO_SCRATCH struct scratch host = scratch_make(arena);

	assert_int_equal(take(arena, &host, "a", NULL, err), 0);
	release(&host, "a", err);
	assert_int_equal(take(arena, &host, "b", NULL, err), 1);
	assert_int_equal(take(arena, &host, "c", NULL, err), 2);
	assert_int_equal(take(arena, &host, "d", NULL, err), 0);

	/* A `delete` that is repeated must not free what another has taken since. */
	release(&host, "a", err);
	assert_fails_with(take(arena, &host, "e", NULL, err), "all 3 id ranges are leased");

	assert_int_equal(unlinkat(host.dir, "c/lease", 0), 0);
	assert_int_equal(unlinkat(host.dir, "c", AT_REMOVEDIR), 0);
	assert_int_equal(take(arena, &host, "e", NULL, err), 2);
}

TEST(a_pod_keeps_its_range_until_its_last_container_goes)
{
	AUTO_SCRATCH struct scratch host = scratch_make(arena);

	assert_int_equal(take(arena, &host, "a", "pod", err), 0);
	assert_int_equal(take(arena, &host, "b", "other", err), 1);
	assert_int_equal(take(arena, &host, "c", "pod", err), 0);
	assert_int_equal(take(arena, &host, "d", NULL, err), 2);
	release(&host, "a", err);
	assert_fails_with(take(arena, &host, "e", NULL, err), "are leased");
	release(&host, "c", err);
	assert_int_equal(take(arena, &host, "e", NULL, err), 0);
	assert_fails_with(take(arena, &host, "f", "pod", err), "are leased");
}

TEST(an_id_is_claimed_once_and_stays_below_the_root)
{
	static const char *const bad[] = {".", "..", "../a", "a/b", "a b", "é"};
	AUTO_SCRATCH struct scratch root = scratch_make(arena);
	AUTO_CLOSE int first = store_claim(root.path, "a", err);
	AUTO_CLOSE int second = store_open(root.path, "a", err);

	assert_fails_with(store_claim(root.path, "a", err), "already exists");
	assert_int_equal(store_lock(second, false, err), -1);
	assert_int_equal(err->code, EWOULDBLOCK);
	assert_succeeds(store_remove(root.path, "a", first, err));
	store_unlock(first);
	assert_fails_with(store_lock(second, true, err), "container does not exist");
	assert_int_equal(err->code, STORE_UNKNOWN);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails_with(store_check_unused(root.path, bad[i], err),
				  "invalid container ID");
}

RUN_TESTS(cmocka_unit_test(the_pool_reads_alike_however_it_was_saved),
	  cmocka_unit_test(the_large_ids_are_nobody_elses),
	  cmocka_unit_test(a_bad_pool_is_an_error), cmocka_unit_test(ranges_go_round_and_run_out),
	  cmocka_unit_test(a_pod_keeps_its_range_until_its_last_container_goes),
	  cmocka_unit_test(an_id_is_claimed_once_and_stays_below_the_root))
