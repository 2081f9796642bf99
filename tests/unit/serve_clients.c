#include "test.h"

#include <arpa/inet.h>

#include "base/clock.h"
#include "serve/api/clients.h"

#define ONE "0123456789ab-one"
#define TWO "0123456789ab-two"
#define THREE "0123456789ab-three"

static const char *name_of(const struct clients *clients, const char *header)
{
	const struct client *client = clients_authenticate(clients, header);

	return client ? client->name : "nobody";
}

TEST(only_a_whole_token_names_its_client)
{
	struct clients clients = {0};

	assert_succeeds(clients_parse(arena,
				      "\xef\xbb\xbf# comment\r\nalice\t" ONE "\r\n\n bob " TWO
				      " # a comment\ralice " THREE,
				      &clients, err));
	assert_int_equal(clients.name_count, 2);
	assert_string_equal(name_of(&clients, "Bearer " ONE), "alice");
	assert_string_equal(name_of(&clients, "bearer  " TWO), "bob");
	assert_string_equal(name_of(&clients, "Bearer " THREE), "alice");
	assert_string_equal(name_of(&clients, "Bearer\t" ONE " \t"), "alice");
	assert_string_equal(name_of(&clients, "Bearer " ONE " " TWO), "nobody");
	assert_string_equal(name_of(&clients, "Bearer 0123456789ab-on"), "nobody");
	assert_string_equal(name_of(&clients, "Bearer " ONE "s"), "nobody");
	assert_string_equal(name_of(&clients, "Bearer "), "nobody");
	assert_string_equal(name_of(&clients, "Basic " ONE), "nobody");
	assert_string_equal(name_of(&clients, NULL), "nobody");
}

TEST(a_bad_tokens_file_is_refused_without_quoting_it)
{
	static const struct pair cases[] = {
		{"", "no line"},
		{"\r\nSECRET\n", "line 2: expected \"name token\""},
		{"a SECRET more", "line 1: expected"},
		{"a # # SECRET", "line 1: expected"},
		{"a SECRET" ONE "\nb SECRET" ONE, "line 2: an earlier line"},
		{"a " ONE "\nb SECRET-of-15-ch", "line 2: a token of fewer than 16 characters"},
		{"SECRET\" a", "a name is"},
	};
	struct clients clients;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_fails_with(clients_parse(arena, cases[i].key, &clients, err),
				  cases[i].value);
		assert_null(strstr(err->text, "SECRET"));
	}
}

TEST(a_rate_allows_its_burst_and_then_its_pace)
{
	const struct rate rate = {3, 60 * NS_PER_SECOND};
	struct bucket bucket = {0};

	for (uint64_t now = 5; now < 9000 * NS_PER_SECOND; now += 3600 * NS_PER_SECOND) {
		for (int i = 0; i < 3; i++)
			assert_int_equal(bucket_take(&bucket, &rate, now), 0);
		assert_int_equal(bucket_take(&bucket, &rate, now), 20 * NS_PER_SECOND);
		assert_int_equal(bucket_take(&bucket, &rate, now + 20 * NS_PER_SECOND - 1), 1);
		assert_int_equal(bucket_take(&bucket, &rate, now + 20 * NS_PER_SECOND), 0);
		assert_true(bucket_take(&bucket, &rate, now + 20 * NS_PER_SECOND) > 0);
	}
}

static struct bucket *bucket_of(struct address_buckets *table, const char *address)
{
	struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
	struct sockaddr_in v4 = {.sin_family = AF_INET};

	if (inet_pton(AF_INET, address, &v4.sin_addr) == 1)
		return address_bucket(table, (struct sockaddr *)&v4);
	assert_int_equal(inet_pton(AF_INET6, address, &v6.sin6_addr), 1);
	return address_bucket(table, (struct sockaddr *)&v6);
}

TEST(a_crowd_of_addresses_does_not_free_a_busy_one)
{
	const struct rate rate = {2, NS_PER_SECOND};
	struct address_buckets *table = arena_new(arena, struct address_buckets);

	assert_int_equal(bucket_take(bucket_of(table, "192.0.2.1"), &rate, 1), 0);
	assert_int_equal(bucket_take(bucket_of(table, "::ffff:192.0.2.1"), &rate, 1), 0);
	assert_int_equal(bucket_take(bucket_of(table, "2001:db8::1"), &rate, 1), 0);
	assert_int_equal(bucket_take(bucket_of(table, "2001:db8::2"), &rate, 1), 0);
	for (int i = 1; i < 5000; i++)
		assert_int_equal(
			bucket_take(bucket_of(table, arena_printf(arena, "2001:db8:%x::", i)),
				    &rate, 2),
			0);
	assert_true(bucket_take(bucket_of(table, "192.0.2.1"), &rate, 3) > 0);
	assert_true(bucket_take(bucket_of(table, "2001:db8::3"), &rate, 3) > 0);
}

TEST(bad_flags_are_refused_with_an_example)
{
	static const struct pair cases[] = {
		{"--rate 5", "--rate: expected a rate, such as 60/min"},
		{"--ip-rate 0/min", "--ip-rate"},
		{"--max-body 1g", "--max-body: expected a size from 1k to 8m"},
		{"--keep soon", "--keep"},
		{"--workers 0", "--workers"},
		{"--url example", "--url"},
		{"--tls-key key", "go together"},
		{"--tls-key key --tls-cert cert --plaintext", "contradict"},
		{"--listen 127.0.0.1:1", "needs --tokens"},
		{"now", "unexpected argument"},
	};
	struct service_config config;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(config_parse(arena, text_split(arena, cases[i].key, " ").items,
					       &config, err),
				  cases[i].value);
}

RUN_TESTS(cmocka_unit_test(only_a_whole_token_names_its_client),
	  cmocka_unit_test(a_bad_tokens_file_is_refused_without_quoting_it),
	  cmocka_unit_test(a_rate_allows_its_burst_and_then_its_pace),
	  cmocka_unit_test(a_crowd_of_addresses_does_not_free_a_busy_one),
	  cmocka_unit_test(bad_flags_are_refused_with_an_example))
