#include "test.h"

#include "base/number.h"
#include "serve/common/base64.h"
#include "serve/common/request_limits.h"
#include "serve/queue/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define C "{\"language\":\"c\",\"code\":\"x\","
#define SH "{\"language\":\"sh\",\"code\":\"x\","

static struct language offered[] = {
	{.limits = {.wall_ms = 10000}},
	{.name = "sh",
	 .file = "main.sh",
	 .limits = {10000, 0, 256 * MIB, 500, 64, 50 * MIB, 16 * MIB}},
	{.name = "c", .file = "main.c", .compiler = {{(const char *[]){"cc"}, 1}, {30000}}},
};

static const char whole[] =
	SH "\"stdin\":{\"base64\":\"/wA=\"},\"return_files\":[\"out/a\"],"
	   "\"files\":{\"a\":\"\",\"d/b\":{\"text\":\"1\\u00002\",\"executable\":true}},"
	   "\"limits\":{\"timeout\":15e-1,\"cpu_time\":\"200ms\",\"memory\":\"64m\",\"cpus\":0.25,"
	   "\"pids\":8.0,\"output_limit\":100}}";

static int parse(struct arena *arena, const char *body, struct request *request, struct error *err)
{
	const struct languages languages = {offered, ARRAY_SIZE(offered)};

	return request_parse(arena, &languages, body, strlen(body), request, err);
}

TEST(a_request_reaches_the_worker_whole)
{
	const struct job_limits limits = {1500, 200, 64 * MIB, 250, 8, 0, 100};
	struct request request = {0};
	struct order order = {0};
	struct text sent;

	assert_succeeds(parse(arena, whole, &request, err));
	request.order.id = "id";
	request.order.client = "alice";
	sent = order_encode(arena, &request.order);
	assert_succeeds(order_decode(arena, sent.data, sent.length, &order, err));
	assert_string_equal(order.client, "alice");
	assert_string_equal(order.code.data, "x");
	assert_int_equal(order.input.size, 2);
	assert_memory_equal(order.input.data, "\xff", 2);
	assert_int_equal(order.files.count, 2);
	FOR_EACH(file, &order.files) {
		assert_int_equal(file->executable, text_equal(file->name, "d/b"));
		assert_int_equal(file->content.size, file->executable ? 3 : 0);
	}
	assert_true(strings_contain(&order.returned, "out/a"));
	assert_memory_equal(&order.limits, &limits, sizeof(limits));
	assert_false(order_is_cold(&order));
}

TEST(arguments_variables_and_the_compilers_limits_reach_the_worker)
{
	struct request request = {0};
	struct order order = {0};
	struct text sent;

	assert_succeeds(parse(arena,
			      C "\"args\":[\"\",\"b\"],\"env\":{\"A\":\"\",\"a\":\"=\"},"
				"\"compile_limits\":{\"timeout\":20}}",
			      &request, err));
	request.order.id = request.order.client = "id";
	sent = order_encode(arena, &request.order);
	assert_succeeds(order_decode(arena, sent.data, sent.length, &order, err));
	assert_string_equal(text_join(arena, &order.args, "|"), "|b");
	assert_string_equal(text_join(arena, &order.env, "|"), "A=|a==");
	assert_int_equal(order.compile_limits.wall_ms, 20000);
	assert_true(order_is_cold(&order) && order_compiles(&order, request.language));
	assert_fails_with(parse(arena, arena_printf(arena, SH "\"env\":{\"A\":\"%0131070d\"}}", 0),
				&request, err),
			  "128 KiB or more");
}

TEST(bad_requests_name_their_cause)
{
	static const struct pair cases[] = {
		{"", "invalid JSON"},
		{"[]", "expected an object"},
		{"{}", "a job needs"},
		{"{\"language\":\"sh\"}", "a job needs"},
		{"{\"code\":\"x\"}", "needs a \"language\""},
		{"{\"language\":\"cobol\",\"code\":\"\"}", "this service has: sh"},
		{"{\"command\":\"ls\"}", "command: expected an array"},
		{"{\"command\":[\"\"]}", "name is empty"},
		{"{\"command\":[\"a\\u0000b\"]}", "NUL"},
		{SH "\"stdn\":\"\"}", "the nearest is \"stdin\""},
		{SH "\"stdin\":1}", "stdin: expected a string"},
		{SH "\"stdin\":{\"base64\":\"a\"}}", "stdin.base64: expected base64"},
		{SH "\"stdin\":{\"base64\":\"\",\"text\":\"\"}}", "\"text\" or \"base64\""},
		{SH "\"files\":[]}", "files: expected an object"},
		{SH "\"files\":{\"../a\":\"\"}}", "invalid file name"},
		{SH "\"files\":{\"a/../../b\":\"\"}}", "invalid file name"},
		{SH "\"files\":{\"/a\":\"\"}}", "invalid file name"},
		{SH "\"files\":{\"./a\":\"\"}}", "invalid file name"},
		{SH "\"files\":{\"\":\"\"}}", "invalid file name"},
		{SH "\"files\":{\"a\":\"\",\"a/b\":\"\"}}", "clashes"},
		{SH "\"files\":{\"main.sh\":\"\"}}", "where the code goes"},
		{SH "\"files\":{\"a\":\"12\"},\"limits\":{\"scratch\":2}}", "do not fit"},
		{SH "\"return_files\":[\"../a\"]}", "return_files: invalid file name"},
		{SH "\"return_files\":[\"a\",\"a\"]}", "twice"},
		{SH "\"limits\":{\"timeout\":10.001}}", "10.001 is above the policy's 10,"},
		{SH "\"limits\":{\"memory\":\"1g\"}}", "limits.memory: 1073741824 is above"},
		{SH "\"limits\":{\"cpus\":1}}", "1 is above the policy's 0.5,"},
		{SH "\"limits\":{\"pids\":65}}", "limits.pids"},
		{SH "\"limits\":{\"scratch\":\"51m\"}}", "limits.scratch"},
		{SH "\"limits\":{\"output_limit\":\"17m\"}}", "limits.output_limit"},
		{SH "\"limits\":{\"timeout\":0}}", "at least 0.001"},
		{SH "\"limits\":{\"pids\":1}}", "at least 2"},
		{SH "\"limits\":{\"timeout\":-1}}", "such as"},
		{SH "\"limits\":{\"cpus\":\"1ms\"}}", "such as 0.25"},
		{SH "\"limits\":{\"pids\":[]}}", "whole number"},
		{SH "\"limits\":{\"pids\":10.5}}", "whole number"},
		{SH "\"limits\":{\"pids\":1e999}}", "whole number"},
		{SH "\"limits\":{\"pids\":6.5e1}}", "65 is above"},
		{SH "\"limits\":{\"time\":1}}", "the limits are timeout,"},
		{SH "\"env\":[\"A=b\"]}", "env: expected an object"},
		{SH "\"env\":{\"\":\"b\"}}", "no name for a variable"},
		{SH "\"env\":{\"A\":\"\\u0000\"}}", "env.A: expected a string without NUL"},
		{SH "\"args\":[\"a\"],\"command\":[\"b\"]}", "add them to \"command\""},
		{SH "\"compile_limits\":{\"timeout\":1}}", "no compile step"},
		{C "\"compile_limits\":{\"timeout\":31}}", "compile_limits.timeout: 31 is above"},
		{C "\"compile_limits\":{\"scratch\":1}}", "cannot be changed"},
	};
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(parse(arena, cases[i].key, &request, err), cases[i].value);
}

TEST(a_damaged_order_is_refused)
{
	const struct order good = {.id = "id", .client = "alice", .code = {"code", 4}};
	struct text sent = order_encode(arena, &good);
	struct order order;

	assert_fails_with(order_decode(arena, sent.data, sent.length - 1, &order, err),
			  "malformed");
	assert_fails_with(order_decode(arena, sent.data, 0, &order, err), "no valid id");
	sent.data[0] = 99;
	assert_fails_with(order_decode(arena, sent.data, sent.length, &order, err), "malformed");
	sent = order_encode(arena, &(struct order){.id = "id", .client = "a\nb"});
	assert_fails_with(order_decode(arena, sent.data, sent.length, &order, err), "no valid id");
}

TEST(the_fuzz_target_holds_for_each_changed_byte)
{
	for (size_t at = 0; at < strlen(whole); at++) {
		for (const char *byte = "\"./0{\\"; *byte; byte++) {
			char *changed = arena_strdup(arena, whole);

			changed[at] = *byte;
			assert_int_equal(LLVMFuzzerTestOneInput((uint8_t *)changed, strlen(whole)),
					 0);
		}
	}
}

TEST(base64_follows_the_standard)
{
	static const struct pair cases[] = {{"", ""},
					    {"f", "Zg=="},
					    {"fo", "Zm8="},
					    {"foo", "Zm9v"},
					    {"\xfb\xff\xfe!", "+//+IQ=="}};
	static const char *const bad[] = {"Z", "Zg=", "Z===", "Zm9v=", "Zg==Zg==", "Zm9 v", "Zm.v"};
	struct text bare = {.arena = arena};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct text encoded = {.arena = arena};
		struct text decoded = {.arena = arena};

		base64_encode(&encoded, cases[i].key, strlen(cases[i].key));
		assert_string_equal(encoded.data, cases[i].value);
		assert_true(base64_decode(&decoded, encoded.data, encoded.length));
		assert_string_equal(decoded.data, cases[i].key);
	}
	assert_true(base64_decode(&bare, "-__-IQ", 6));
	assert_string_equal(bare.data, "\xfb\xff\xfe!");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(base64_decode(&(struct text){.arena = arena}, bad[i], strlen(bad[i])));
}

TEST(limits_are_written_as_they_are_read)
{
	assert_string_equal(json_encode_text(arena, &limits_type, &offered[1].limits, NULL).data,
			    "{\"timeout\":10,\"memory\":268435456,\"cpus\":0.5,\"pids\":64,"
			    "\"scratch\":52428800,\"output_limit\":16777216}");
}

RUN_TESTS(cmocka_unit_test(a_request_reaches_the_worker_whole),
	  cmocka_unit_test(arguments_variables_and_the_compilers_limits_reach_the_worker),
	  cmocka_unit_test(bad_requests_name_their_cause),
	  cmocka_unit_test(a_damaged_order_is_refused),
	  cmocka_unit_test(the_fuzz_target_holds_for_each_changed_byte),
	  cmocka_unit_test(base64_follows_the_standard),
	  cmocka_unit_test(limits_are_written_as_they_are_read))
