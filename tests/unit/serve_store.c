#include "test.h"

#include <stdio.h>

#include "serve/api/render.h"
#include "serve/common/protocol.h"

/* A store in memory has no log to flush, so no job here is promised. */
static struct job_store *open_store(struct arena *arena, struct error *err)
{
	struct job_store *store = job_store_load(arena, ":memory:", err);

	assert_succeeds(store ? 0 : -1);
	return store;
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
	struct job_store *store = open_store(arena, err);
	struct strings ids = text_split(arena, "b1 b2 b3 c1 a1 a2", " ");
	struct strings served = {0};
	struct stored_job job = {0};

	FOR_EACH(id, &ids)
		add(store, *id);
	assert_int_equal(job_store_count_queued(store, NULL), 6);
	assert_int_equal(job_store_count_queued(store, "b"), 3);
	while (job_store_next(store, arena_strdup(arena, job.client), &job) > 0) {
		job_store_begin(store, &job);
		strings_add(arena, &served, arena_strdup(arena, job.id));
	}
	assert_string_equal(text_join(arena, &served, " "), "a1 b1 c1 a2 b2 b3");
	job_store_close(store);
}

TEST(a_failure_undoes_the_whole_round)
{
	struct job_store *store = open_store(arena, err);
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

TEST(removal_takes_only_ended_jobs_and_all_their_data)
{
	struct job_store *store = open_store(arena, err);
	struct stored_job ended = add(store, "a1");
	uint64_t empty = job_store_used_bytes(store);

	add(store, "a2");
	for (int i = 0; i < 50; i++)
		job_store_add_chunk(store, ended.number, 0, arena_array(arena, CHUNK_BYTES, 1),
				    CHUNK_BYTES);
	job_store_end(store, &ended, JOB_FINISHED, NULL, NULL);
	assert_in_range(job_store_used_bytes(store) - empty, 50 * CHUNK_BYTES, 55 * CHUNK_BYTES);
	assert_int_equal(job_store_remove_ended(store, ended.submitted_us, 9), 0);
	assert_int_equal(job_store_remove_ended(store, INT64_MAX, 9), 1);
	assert_int_equal(job_store_used_bytes(store), empty);
	assert_int_equal(job_store_count_queued(store, NULL), 1);
	job_store_close(store);
}

TEST(bytes_that_are_not_text_arrive_whole)
{
	struct job_store *store = open_store(arena, err);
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
	struct job_store *store = open_store(arena, err);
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
	  cmocka_unit_test(removal_takes_only_ended_jobs_and_all_their_data),
	  cmocka_unit_test(bytes_that_are_not_text_arrive_whole),
	  cmocka_unit_test(a_job_removed_while_it_is_read_breaks_the_answer_off))
