/* The audit log's file, its digests and its thresholds. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/sha256.h"
#include "container/usage.h"
#include "state/audit_log.h"
#include "test.h"

static const char *repeat(struct arena *arena, char letter, size_t count)
{
	return memset(arena_array(arena, count + 1, 1), letter, count);
}

/* The lengths lie on either side of where the padding takes another block. */
TEST(sha256_agrees_with_sha256sum)
{
	static const struct {
		size_t count;
		const char *digest;
	} cases[] = {
		{0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
		{1, "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"},
		{55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
		{56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a"},
		{63, "7d3e74a05d7db15bce4ad9ec0658ea98e3f06eeecf16b4c6fff2da457ddc2f34"},
		{64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
		{65, "635361c48bb9eab14198e76ea8ab7f1a41685d6ad62aa9146d301d4f17eb0ae0"},
		{1000000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(
			sha256_hex(arena, repeat(arena, 'a', cases[i].count), cases[i].count),
			cases[i].digest);
}

static const char *new_log(struct arena *arena, const char *content)
{
	char *path = arena_strdup(arena, "/tmp/redoubt-audit-XXXXXX");
	int fd = mkstemp(path);

	assert_int_equal(write(fd, content, strlen(content)), strlen(content));
	close(fd);
	return path;
}

static int append(struct arena *arena, const char *path, const char *line, struct error *err)
{
	struct text text = {.arena = arena};

	text_add(&text, line);
	return audit_log_append(path, &text, err);
}

static const char *take_log(struct arena *arena, const char *path, struct error *err)
{
	struct text text = {.arena = arena};

	assert_succeeds(file_read(AT_FDCWD, path, 64 * MIB, &text, err));
	unlink(path);
	return text_string(&text);
}

TEST(half_a_line_does_not_spoil_the_next)
{
	const char *path = new_log(arena, "{}\n{\"cut");

	assert_succeeds(append(arena, path, "[1]", err));
	assert_succeeds(append(arena, path, "[2]", err));
	assert_string_equal(take_log(arena, path, err), "{}\n{\"cut\n[1]\n[2]\n");
}

TEST(racing_writers_leave_whole_lines_and_no_empty_ones)
{
	enum { WRITERS = 4, LINES = 100, LENGTH = 20000 };
	const char *path = new_log(arena, "");
	const char *log;
	int status;

	for (int writer = 0; writer < WRITERS; writer++) {
		if (fork() != 0)
			continue;
		for (int i = 0; i < LINES; i++)
			if (append(arena, path, repeat(arena, 'a' + writer, LENGTH), err) < 0)
				_exit(1);
		_exit(0);
	}
	while (wait(&status) > 0)
		assert_int_equal(status, 0);
	log = take_log(arena, path, err);
	assert_int_equal(strlen(log), WRITERS * LINES * (LENGTH + 1));
	for (; *log; log += LENGTH + 1)
		assert_int_equal(strspn(log, (char[]){*log, 0}), LENGTH);
}

TEST(only_a_regular_file_is_a_log)
{
	assert_fails_with(append(arena, "/dev/null", "{}", err),
			  "audit log /dev/null: not a regular file");
}

static const char *alerts(struct arena *arena, struct usage usage)
{
	const struct audit_policy thresholds = {
		.millicpus = 400, .sustained_ms = 1000, .memory_bytes = MIB, .denied_calls = 5};
	struct strings names = usage_alerts(arena, &usage, &thresholds);

	assert_int_equal(usage_alerts(arena, &usage, &(struct audit_policy){0}).count, 0);
	return text_join(arena, &names, " ");
}

TEST(an_alert_begins_at_its_threshold)
{
	assert_string_equal(alerts(arena, (struct usage){0}), "");
	assert_string_equal(alerts(arena, (struct usage){1000, .cpu_ms = {400}}), "cpu");
	assert_string_equal(alerts(arena, (struct usage){1000, .cpu_ms = {399}}), "");
	assert_string_equal(alerts(arena, (struct usage){999, .cpu_ms = {999}}), "");
	assert_string_equal(
		alerts(arena, (struct usage){.peak_memory_bytes = {MIB}, .denied_calls = {4}}),
		"memory");
	assert_string_equal(
		alerts(arena, (struct usage){.peak_memory_bytes = {MIB - 1}, .denied_calls = {5}}),
		"denied_calls");
}

RUN_TESTS(cmocka_unit_test(sha256_agrees_with_sha256sum),
	  cmocka_unit_test(half_a_line_does_not_spoil_the_next),
	  cmocka_unit_test(racing_writers_leave_whole_lines_and_no_empty_ones),
	  cmocka_unit_test(only_a_regular_file_is_a_log),
	  cmocka_unit_test(an_alert_begins_at_its_threshold))
