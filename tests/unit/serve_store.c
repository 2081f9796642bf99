#include "scratch.h"

#include <stdio.h>

#include "base/clock.h"
#include "serve/api/render.h"
#include "serve/common/protocol.h"
#include "serve/store/retention.h"

static struct job_store *open_store(struct arena *arena, const struct scratch *scratch,
				    struct error *err)
{
	struct job_store *store = job_store_load(arena, scratch->path, err);

	assert_succeeds(store ? 0 : -1);
	return store;
}

/* Returns how many results it evicted. */
static uint64_t tidy(struct retention *retention)
{
	uint64_t evicted = 0;

	while (retention_tidy(retention, &evicted))
		continue;
	return evicted;
}

static struct stored_job add(struct job_store *store, const char *id)
{
	struct stored_job job = {.client = {id[0]}};

	(void)snprintf(job.id, sizeof(job.id), "%s", id);
	job_store_add(store, &job, "{}", 2);
	return job;
}

static const char *render(struct arena *arena, struct job_store *store, const char *id)
{
	struct text out = {.arena = arena};
	struct stored_job job = {0};
	struct rendering rendering;
	int more;

	assert_int_equal(job_store_find(store, id, &job), 1);
	rendering = render_begin(store, &job);
	while ((more = render_next(&rendering, &out)) > 0)
		continue;
	assert_int_equal(more, 0);
	return out.data;
}

TEST(clients_take_turns)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	struct strings ids = text_split(arena, "b1 b2 b3 c1 a1 a2", " ");
	struct strings served = {0};
	struct stored_job job = {0};

	FOR_EACH(id, &ids)
		add(store, *id);
	assert_int_equal(job_store_count_queued(store, NULL), 6);
	assert_int_equal(job_store_count_queued(store, "b"), 3);
	while (job_store_next(store, arena_strdup(arena, job.client), "", &job) > 0) {
		job_store_begin(store, &job);
		strings_add(arena, &served, arena_strdup(arena, job.id));
	}
	assert_string_equal(text_join(arena, &served, " "), "a1 b1 c1 a2 b2 b3");
	job_store_close(store);
}

TEST(a_failure_undoes_the_whole_round)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	struct stored_job job;

	add(store, "a1");
	assert_succeeds(job_store_commit(store, err));
	add(store, "a2");
	add(store, "a1");
	add(store, "a3");
	assert_fails_with(job_store_commit(store, err), "UNIQUE");
	assert_int_equal(job_store_count_queued(store, NULL), 1);
	add(store, "a4");
	assert_succeeds(job_store_commit(store, err));
	assert_int_equal(job_store_find(store, "a4", &job), 1);
	job_store_close(store);
}

static const struct service_config two_mib = {
	.store_bytes = 2 * MIB, .keep_ns = 3600 * NS_PER_SECOND, .workers = 1};

/* A result of about that size, which ended so long ago. */
static int64_t add_result(struct job_store *store, const char *id, size_t kib, int age_seconds)
{
	static const char chunk[CHUNK_BYTES];
	struct stored_job job = add(store, id);

	for (size_t size = 0; size < kib * KIB; size += CHUNK_BYTES)
		job_store_add_chunk(store, job.number, PART_STDOUT, chunk, sizeof(chunk));
	job_store_end(store, &job, JOB_FINISHED, NULL, NULL);
	database_change(store->db,
			"UPDATE jobs SET ended_us = ended_us - ? * 1000000 WHERE number = ?",
			VALUES(NUMBER(age_seconds), NUMBER(job.number)));
	return job.number;
}

TEST(expiry_takes_only_old_results_and_all_their_data)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	struct retention retention;
	uint64_t before;

	retention_init(&retention, store, &two_mib);
	add(store, "a1");
	add_result(store, "a2", 0, 3500);
	before = retention_used_bytes(&retention);
	add_result(store, "a3", 500, 3700);
	assert_in_range(retention_used_bytes(&retention) - before, 500 * KIB, 600 * KIB);
	assert_int_equal(tidy(&retention), 0);
	assert_int_equal(retention_used_bytes(&retention), before);
	assert_int_equal(database_number(store->db, "SELECT count(*) FROM jobs", NO_VALUES), 2);
	assert_false(retention_was_evicted(&retention, "a3", "a"));
	job_store_close(store);
}

TEST(only_a_client_beyond_its_share_gives_way)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	struct result_pin pin = {0};
	struct retention retention;

	retention_init(&retention, store, &two_mib);
	add_result(store, "a1", 600, 90);
	add_result(store, "b1", 1, 80);
	retention_pin(&retention, &pin, add_result(store, "c1", 1500, 70));
	add_result(store, "c2", 500, 0);
	assert_int_equal(tidy(&retention), 0);
	assert_true(retention_admits(&retention, "a", KIB) && retention_lets_run(&retention, "a"));
	assert_false(retention_admits(&retention, "b", 1500 * KIB));
	assert_false(retention_admits(&retention, "c", KIB) || retention_lets_run(&retention, "c"));
	retention_unpin(&pin);
	assert_int_equal(tidy(&retention), 1);
	assert_true(retention_was_evicted(&retention, "c1", "c"));
	assert_false(retention_was_evicted(&retention, "c1", "a"));
	assert_true(retention_lets_run(&retention, "c"));
	job_store_close(store);
}

/* Long names and long results take more of the file than their length. */
TEST(a_client_is_charged_for_all_that_its_results_take)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	const char *name = arena_printf(arena, "%0520d", 0);
	struct retention retention;

	retention_init(&retention, store, &two_mib);
	add_result(store, "a1", 800, 90);
	for (int i = 0; i < 200; i++) {
		struct stored_job job = add(store, arena_printf(arena, "b%d", i));

		job_store_add_file(store, job.number, PART_FIRST_FILE, name, name);
		job_store_end(store, &job, JOB_FINISHED, arena_printf(arena, "%02100d", 0), NULL);
	}
	tidy(&retention);
	assert_false(retention_was_evicted(&retention, "a1", "a"));
	assert_false(retention_admits(&retention, "b", KIB));
	job_store_close(store);
}

/* Rows of mixed sizes that come and go are what makes SQLite move them between pages. */
static void churn(struct arena *arena, struct job_store *store, struct retention *retention,
		  bool *removed, size_t jobs)
{
	static const size_t repeats[] = {1, 20, 50, 100};
	unsigned short seed[3] = {1, 2, 3};

	for (size_t i = 0; i < jobs; i++) {
		struct stored_job job = add(store, arena_printf(arena, "a<S%05zu>", i));
		struct text output = {.arena = arena};

		for (size_t count = repeats[nrand48(seed) % 4]; count; count--)
			text_printf(&output, "<S%05zu>", i);
		job_store_add_chunk(store, job.number, PART_STDOUT, output.data, output.length);
		job_store_add_file(store, job.number, 2, output.data, NULL);
	}
	for (size_t i = 0; i < jobs * 3 / 2; i++) {
		size_t doomed = (size_t)nrand48(seed) % jobs;

		job_store_remove_job(store, (int64_t)doomed + 1);
		removed[doomed] = true;
		tidy(retention);
	}
}

TEST(no_piece_of_a_deleted_job_stays_in_the_file)
{
	enum { JOBS = 3000 };
	const struct service_config roomy = {.store_bytes = GIB, .keep_ns = two_mib.keep_ns};
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	bool *removed = arena_array(arena, JOBS, sizeof(bool));
	bool *found = arena_array(arena, JOBS, sizeof(bool));
	struct text file = {.arena = arena};
	struct retention retention;

	retention_init(&retention, store, &roomy);
	churn(arena, store, &retention, removed, JOBS);
	assert_succeeds(job_store_commit(store, err));
	retention_scrub(&retention);
	assert_succeeds(file_read(scratch.dir, DATABASE_FILE, GIB, &file, err));
	for (size_t at = 0; at + 8 <= file.length; at++)
		if (file.data[at] == '<' && file.data[at + 1] == 'S' && file.data[at + 7] == '>')
			found[strtoul(file.data + at + 2, NULL, 10) % JOBS] = true;
	for (size_t i = 0; i < JOBS; i++)
		assert_int_equal(found[i], !removed[i]);
	job_store_close(store);
	store = open_store(arena, &scratch, err);
	assert_true(database_number(
		store->db, "SELECT integrity_check = 'ok' FROM pragma_integrity_check", NO_VALUES));
	job_store_close(store);
}

TEST(bytes_that_are_not_text_arrive_whole)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	struct stored_job job = add(store, "a1");

	job_store_add_chunk(store, job.number, PART_STDOUT, "a\n", 2);
	job_store_add_chunk(store, job.number, PART_STDOUT, "\xff\0", 2);
	job_store_add_chunk(store, job.number, PART_STDERR, "\"é", 3);
	job_store_add_file(store, job.number, 2, "t\"", NULL);
	job_store_add_file(store, job.number, 3, "b", NULL);
	job_store_add_chunk(store, job.number, 3, "x", 1);
	job_store_add_chunk(store, job.number, 3, "\x80", 1);
	job_store_add_file(store, job.number, 4, "m", "gone");
	job_store_end(store, &job, JOB_FINISHED, "\"exit_code\":0", NULL);
	assert_string_equal(render(arena, store, "a1"),
			    "{\"id\":\"a1\",\"status\":\"finished\",\"exit_code\":0,"
			    "\"stdout\":\"a\\n\\ufffd\\u0000\",\"stdout_base64\":\"YQr/AA==\","
			    "\"stderr\":\"\\\"é\",\"files\":{\"t\\\"\":\"\","
			    "\"b\":{\"base64\":\"eIA=\"},\"m\":{\"error\":\"gone\"}}}\n");
	job_store_close(store);
}

TEST(a_job_removed_while_it_is_read_breaks_the_answer_off)
{
	AUTO_SCRATCH struct scratch scratch = scratch_make(arena);
	struct job_store *store = open_store(arena, &scratch, err);
	struct stored_job job = add(store, "a1");
	struct text out = {.arena = arena};
	struct rendering rendering;
	int more;

	job_store_end(store, &job, JOB_FINISHED, NULL, NULL);
	job.status = JOB_FINISHED;
	rendering = render_begin(store, &job);
	assert_int_equal(render_next(&rendering, &out), 1);
	job_store_remove_job(store, job.number);
	job_store_add_chunk(store, add(store, "b1").number, PART_STDOUT, "other", 5);
	while ((more = render_next(&rendering, &out)) > 0)
		continue;
	assert_int_equal(more, -1);
	assert_null(strstr(out.data, "other"));
	job_store_close(store);
}

RUN_TESTS(cmocka_unit_test(clients_take_turns), cmocka_unit_test(a_failure_undoes_the_whole_round),
	  cmocka_unit_test(expiry_takes_only_old_results_and_all_their_data),
	  cmocka_unit_test(only_a_client_beyond_its_share_gives_way),
	  cmocka_unit_test(a_client_is_charged_for_all_that_its_results_take),
	  cmocka_unit_test(no_piece_of_a_deleted_job_stays_in_the_file),
	  cmocka_unit_test(bytes_that_are_not_text_arrive_whole),
	  cmocka_unit_test(a_job_removed_while_it_is_read_breaks_the_answer_off))
