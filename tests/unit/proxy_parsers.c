/* What the proxy makes of a container's bytes: HTTP, SOCKS5 and TLS hellos. */
#include "test.h"

#include "proxy/http_head.h"
#include "proxy/server_name.h"
#include "proxy/socks.h"

#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

static int parse(struct arena *arena, const char *head, struct http_errand *errand,
		 struct error *err)
{
	assert_int_equal(http_head_length(head, strlen(head)), strlen(head));
	assert_int_equal(http_head_length(head, strlen(head) - 1), 0);
	return http_parse_errand(arena, head, strlen(head), errand, err);
}

TEST(a_plain_request_is_rewritten_for_the_host_of_its_url)
{
	struct http_errand errand;

	assert_succeeds(
		parse(arena,
		      "POST http://A.org:81?q HTTP/1.1\nhost: b.org\nContent-Length: 5\n"
		      "Proxy-Authorization: x\nProxy-Connection: x\nConnection: x\nX: é\n\n",
		      &errand, err));
	assert_string_equal(host_rule_format(arena, &errand.target), "a.org:81");
	assert_string_equal(errand.head.data,
			    "POST /?q HTTP/1.1\r\nHost: A.org:81\r\n"
			    "Content-Length: 5\r\nX: é\r\nConnection: close\r\n\r\n");
	assert_int_equal(errand.body_length, 5);
	assert_succeeds(parse(
		arena, "GET http://[::1]/ HTTP/1.1\r\nUpgrade: w\r\nConnection: Upgrade\r\n\r\n",
		&errand, err));
	assert_string_equal(host_rule_format(arena, &errand.target), "[::1]:80");
	assert_true(text_ends_with(errand.head.data, "Upgrade: w\r\nConnection: Upgrade\r\n\r\n"));
	assert_int_equal(errand.body_length, BODY_UNTIL_CLOSE);
}

TEST(a_request_that_two_readers_could_read_differently_is_refused)
{
	static const char *const heads[] = {
		"GET / HTTP/1.1\r\nHost: a.org",
		"GET http://a.org@b.org/ HTTP/1.1",
		"GET http://a.org\\.b.org/ HTTP/1.1",
		"GET http:///x HTTP/1.1",
		"GET http://a.org/ x HTTP/1.1",
		"GET http://a.org/ HTTP/2.0",
		"GET http://a.org/ HTTP/1.1\r\nX: 1\rHost: b.org",
		"GET http://a.org/ HTTP/1.1\r\nHost : b.org",
		"GET http://a.org/ HTTP/1.1\r\nX: 1\r\n Host: b.org",
		"GET http://a.org/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
		"GET http://a.org/ HTTP/1.1\r\nContent-Length: -1",
		"GET http://a.org/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked",
		"CONNECT a.org HTTP/1.1",
		"CONNECT a.org:443/x HTTP/1.1",
	};
	struct http_errand errand;

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++)
		if (parse(arena, arena_printf(arena, "%s\r\n\r\n", heads[i]), &errand, err) == 0)
			assert_string_equal(heads[i], "refused");
}

TEST(a_response_is_made_to_end_its_connection)
{
	static const char head[] = "HTTP/1.1 200 OK\r\nCONNECTION: keep-alive\r\nA: b\r\n\r\n";
	struct text out = {.arena = arena};

	assert_int_equal(http_response_status(head, strlen(head)), 200);
	assert_int_equal(http_response_status(head, 11), 0);
	http_add_closing_head(&out, head, strlen(head));
	assert_string_equal(out.data, "HTTP/1.1 200 OK\r\nA: b\r\nConnection: close\r\n\r\n");
}

static void expect_socks(struct arena *arena, const uint8_t *data, size_t size, const char *wanted)
{
	struct host_rule target;
	struct error err;

	for (size_t part = 0; part < size; part++)
		assert_int_equal(socks_parse_request(arena, data, part, &target, &err), 0);
	assert_int_equal(socks_parse_request(arena, data, size, &target, &err),
			 wanted ? (ssize_t)size : -1);
	if (wanted)
		assert_string_equal(host_rule_format(arena, &target), wanted);
}

TEST(socks_gives_a_name_or_an_address)
{
	assert_int_equal(socks_parse_greeting(BYTES("\5\2\2")), 0);
	assert_int_equal(socks_parse_greeting(BYTES("\5\2\2\0")), 4);
	assert_int_equal(socks_parse_greeting(BYTES("\5\1\2\0")), -1);
	expect_socks(arena, BYTES("\5\1\0\3\5A.org\1\273"), "a.org:443");
	expect_socks(arena,
		     BYTES("\5\1\0\3\6"
			   "0x7f.1\0P"),
		     "127.0.0.1:80");
	expect_socks(arena, BYTES("\5\1\0\1\12\0\0\1\0P"), "10.0.0.1:80");
	expect_socks(arena, BYTES("\5\1\0\4\0\0\0\0\0\0\0\0\0\0\377\377\177\0\0\1\0P"),
		     "127.0.0.1:80");
	expect_socks(arena, BYTES("\5\1\0\3\7a.org\0b\0P"), NULL);
	expect_socks(arena, BYTES("\5\1\0\3\7a.org:1\0P"), NULL);
	expect_socks(arena, BYTES("\5\1\0\3\0\0P"), NULL);
	expect_socks(arena, BYTES("\5\1\0\1\12\0\0\1\0\0"), NULL);
	expect_socks(arena, BYTES("\5\3\0\1\12\0\0\1\0P"), NULL);
}

/* `prefix`, the content's length in `width` bytes, and the content. */
static struct text wrap(const uint8_t *prefix, size_t prefix_size, size_t width,
			struct text content)
{
	struct text out = {.arena = content.arena};

	text_add_bytes(&out, prefix, prefix_size);
	while (width--)
		text_add_bytes(&out, &(uint8_t){(uint8_t)(content.length >> 8 * width)}, 1);
	text_add_bytes(&out, content.data, content.length);
	return out;
}

static void append(struct text *out, struct text more)
{
	text_add_bytes(out, more.data, more.length);
}

/* A space begins another extension, and a comma another name in the same one. */
static struct text hello_with(struct arena *arena, const char *names, size_t record_size)
{
	static const uint8_t start[2 + 32 + 1 + 4 + 2] = {3, 3, [36] = 2, 0x13, 1, 1};
	const struct strings lists = text_split(arena, names, " ");
	struct text extensions = {.arena = arena};
	struct text records = {.arena = arena};
	struct text message;

	text_add_bytes(&extensions, BYTES("\0\53\0\3\2\3\4"));
	FOR_EACH(list, &lists) {
		const struct strings each = text_split(arena, *list, ",");
		struct text entries = {.arena = arena};

		FOR_EACH(name, &each)
			append(&entries, wrap(BYTES("\0"), 2,
					      (struct text){arena, (char *)*name, strlen(*name)}));
		append(&extensions, wrap(BYTES("\0\0"), 2, wrap(BYTES(""), 2, entries)));
	}
	message = wrap(BYTES("\1"), 3, wrap(start, sizeof(start), 2, extensions));
	for (size_t at = 0; at < message.length; at += record_size) {
		const size_t left = message.length - at;

		append(&records, wrap(BYTES("\26\3\1"), 2,
				      (struct text){arena, message.data + at,
						    left < record_size ? left : record_size}));
	}
	return records;
}

static enum greeting judge(struct text bytes, const char **name)
{
	return server_name_find(bytes.arena, (const uint8_t *)bytes.data, bytes.length, name);
}

TEST(the_server_name_is_found_however_the_hello_is_cut)
{
	static const size_t record_sizes[] = {1, 3, 50, 1000};

	for (size_t i = 0; i < ARRAY_SIZE(record_sizes); i++) {
		struct text hello = hello_with(arena, "A.org", record_sizes[i]);
		const char *name = NULL;

		assert_int_equal(judge(hello, &name), GREETING_NAMED);
		assert_string_equal(name, "a.org");
		while (hello.length--)
			assert_int_equal(judge(hello, &name), GREETING_INCOMPLETE);
	}
}

TEST(a_hello_has_one_name_or_counts_as_nameless)
{
	static const char *const bad[] = {"",	     "a.org b.org", "a.org,b.org",
					  "a.org:1", "a/b",	    "1.1"};
	struct text hello = hello_with(arena, "a.org", 1000);
	struct text after_alert = {.arena = arena};
	const char *name;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(judge(hello_with(arena, bad[i], 1000), &name), GREETING_NAMELESS);
	text_add_bytes(&after_alert, BYTES("\25\3\1\0\2\1\132"));
	append(&after_alert, hello);
	assert_int_equal(judge(after_alert, &name), GREETING_NAMELESS);
	hello.data[1] = 0; /* the record's version */
	assert_int_equal(judge(hello, &name), GREETING_NAMED);
	hello.data[hello.length - 1] = '\0';
	assert_int_equal(judge(hello, &name), GREETING_NAMELESS);
	assert_int_equal(server_name_find(arena, BYTES("S"), &name), GREETING_NOT_TLS);
	assert_int_equal(server_name_find(arena, BYTES("\26\1\0\0\7\0"), &name), GREETING_NOT_TLS);
}

RUN_TESTS(cmocka_unit_test(a_plain_request_is_rewritten_for_the_host_of_its_url),
	  cmocka_unit_test(a_request_that_two_readers_could_read_differently_is_refused),
	  cmocka_unit_test(a_response_is_made_to_end_its_connection),
	  cmocka_unit_test(socks_gives_a_name_or_an_address),
	  cmocka_unit_test(the_server_name_is_found_however_the_hello_is_cut),
	  cmocka_unit_test(a_hello_has_one_name_or_counts_as_nameless))
