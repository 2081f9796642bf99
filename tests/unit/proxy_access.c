/* Allow-lists, the rule on private addresses, published ports and the environment. */
#include "test.h"

#include "proxy/proxy.h"

static struct host_rules rules_of(struct arena *arena, const char *entries)
{
	const struct strings words = text_split(arena, entries, " ");
	struct host_rules rules = {0};
	struct error error, *err = &error;

	FOR_EACH(word, &words)
		assert_succeeds(host_rules_add(arena, &rules, *word, err));
	return rules;
}

static struct host_rule target_of(struct arena *arena, const char *text)
{
	struct host_rule target;

	if (!host_parse_target(arena, text, 443, &target))
		assert_string_equal(text, "a target");
	return target;
}

static void expect_covered(struct arena *arena, const char *list, const char *targets, bool wanted)
{
	const struct host_rules rules = rules_of(arena, list);
	const struct strings words = text_split(arena, targets, " ");

	FOR_EACH(word, &words) {
		const struct host_rule target = target_of(arena, *word);

		if (host_rules_cover(&rules, &target) != wanted)
			assert_string_equal(*word, wanted ? "allowed" : "refused");
	}
}

/* As if an allowed name had resolved to each address. What a client lists opens nothing. */
static void expect_permitted(struct arena *arena, const char *trusted, const char *addresses,
			     bool is_own, bool wanted)
{
	const struct host_access access = {rules_of(arena, "* 10.0.0.0/8 8.8.8.8"),
					   rules_of(arena, trusted)};
	const struct strings words = text_split(arena, addresses, " ");

	FOR_EACH(word, &words) {
		const struct host_rule target = target_of(arena, *word);

		assert_null(target.name);
		if (access_permits_address(&access, &target.range.first, target.port, is_own) !=
		    wanted)
			assert_string_equal(*word, wanted ? "opened" : "refused");
	}
}

static const char private_addresses[] =
	/* each block's ends */
	"0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 "
	"127.255.255.255 168.63.129.16 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 "
	"192.0.0.0 192.0.0.255 192.0.2.1 192.88.99.1 192.168.0.0 192.168.255.255 198.18.0.0 "
	"198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.0 239.255.255.255 240.0.0.0 "
	"255.255.255.255 :: ::1 100::1 1fff::1 4000::1 5f00::1 fc00::1 fd00:ec2::254 fe80::1 "
	"fec0::1 "
	"ff02::1 2001::1 2001:1ff::1 2001:db8::1 3fff::1 64:ff9b:1::808:808 "
	/* other spellings of IPv4 */
	"2130706433 0x7f000001 0X7F000001 017700000001 0177.0.0.1 0x7f.0.0.1 0x7f.1 127.1 127.0.1 "
	"127.0.0.1. 127.000.000.001 0 0x0 2852039166 0xa9.0xfe.0xa9.0xfe 169.254.43518 "
	"[127.0.0.1] "
	/* IPv4 inside IPv6 */
	"::ffff:127.0.0.1 ::ffff:7f00:1 [::FFFF:10.0.0.1]:80 0:0:0:0:0:ffff:a9fe:a9fe ::127.0.0.1 "
	"::ffff:0:127.0.0.1 64:ff9b::127.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1:: 2002:a9fe:a9fe::1 "
	"2001:0:4136:e378:8000:63bf:80ff:fffe [0000:0000:0000:0000:0000:0000:0000:0001]";

static const char public_addresses[] =
	"8.8.8.8 1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
	"128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 "
	"192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 134744072 ::ffff:8.8.8.8 "
	"2000::1 2001:200::1 2001:db9::1 2003::1 2606:4700::1111 3ffe::1 64:ff9b::8.8.8.8";

TEST(no_wide_entry_opens_a_private_address_in_any_spelling)
{
	static const char wide[] = "* 0.0.0.0/0 ::/0 0.0.0.0/1 128.0.0.0/1 2000::/3 64:ff9b::/96";

	expect_covered(arena, wide, private_addresses, false);
	expect_permitted(arena, wide, private_addresses, false, false);
	expect_covered(arena, "*", public_addresses, true);
	expect_covered(arena, "0.0.0.0/0 ::/0", public_addresses, true);
	expect_permitted(arena, "", public_addresses, false, true);
}

TEST(a_private_address_opens_only_through_the_trusted_list)
{
	expect_permitted(arena, "", "10.0.0.5", false, false);
	expect_permitted(arena, "10.0.0.5", "10.0.0.5 ::ffff:10.0.0.5 0xa000005", false, true);
	expect_permitted(arena, "10.0.0.5", "10.0.0.4 ::10.0.0.5", false, false);
	expect_permitted(arena, "10.0.0.0/24:80", "10.0.0.5:80", false, true);
	expect_permitted(arena, "10.0.0.0/24:80", "10.0.0.5:81 10.0.1.5:80", false, false);
	expect_permitted(arena, "127.0.0.1 localhost", "::1 0.0.0.0", true, false);
}

TEST(the_hosts_own_public_address_must_be_listed_alone)
{
	expect_permitted(arena, "* 0.0.0.0/0 8.8.8.0/24 8.8.8.8:80", "8.8.8.8:443", true, false);
	expect_permitted(arena, "8.8.8.8", "8.8.8.8:443", true, true);
	expect_permitted(arena, "8.8.8.8:443", "8.8.8.8:443", true, true);
}

TEST(names_match_whole_labels_in_either_case)
{
	expect_covered(arena, "Example.org.", "example.org EXAMPLE.ORG:1 example.org.:80", true);
	expect_covered(arena, "example.org", "a.example.org aexample.org example.org.a org", false);
	expect_covered(arena, "*.example.org", "a.example.org a.b.example.org", true);
	expect_covered(arena, "*.example.org", "example.org aexample.org a.example.org.b", false);
	expect_covered(arena, "example.org:443", "example.org:443", true);
	expect_covered(arena, "example.org:443", "example.org:80", false);
	expect_covered(arena, "0.0.0.0/0 ::/0", "example.org", false);
	expect_covered(arena, "::/0", "8.8.8.8", false);
}

TEST(entries_have_one_spelling)
{
	const struct host_rules rules =
		rules_of(arena, "A.org a.org. *.B.org:0443 ::ffff:1.2.3.4 1.2.3.4/32 10.0.0.0/8:5 "
				"[2001:DB8:0::/32]:80 ::1 *:443");
	const char *json = json_encode_text(arena, &host_rules_type, &rules, NULL).data;

	assert_string_equal(json, "[\"a.org\",\"*.b.org:443\",\"1.2.3.4\",\"10.0.0.0/8:5\","
				  "\"[2001:db8::/32]:80\",\"::1\",\"*:443\"]");
}

TEST(bad_entries_and_targets_are_refused)
{
	const struct strings bad = text_split(
		arena,
		". .a a..b a:0 a:65536 a: a:b :80 a:-1 [a] [::1 [::1]x a/b u@a a%00 fe80::1%lo *a "
		"a.* "
		"*.*.a **.a *..a 1.2.3.4.5 256.1.1.1 a.1 a.0x1 1.2.3.4/33 10.1.2.3/8 ::1/129 a\tb",
		" ");
	struct host_rules rules = {0};
	struct host_rule target;

	FOR_EACH(text, &bad) {
		assert_fails_with(host_rules_add(arena, &rules, *text, err),
				  "expected NAME[:PORT]");
		assert_false(host_parse_target(arena, *text, 80, &target));
	}
	assert_fails_with(host_rules_add(arena, &rules, "", err), "invalid host");
	assert_fails_with(host_rules_add(arena, &rules, "0x7f.1", err), "invalid host");
	assert_fails_with(host_rules_add(arena, &rules, "https://a.org/", err), "not a URL");
	assert_fails_with(host_rules_add(arena, &rules, "bücher.example", err), "xn--");
	assert_fails_with(host_rules_add(arena, &rules, "a.org,b.org", err), "by itself");
	assert_false(host_parse_target(arena, "127.0.0.1 .example.org", 80, &target));
	assert_false(host_parse_target(arena, "*.example.org", 80, &target));
	assert_false(host_parse_target(arena, "example.org", 0, &target));
	for (int i = 0; i < HOST_RULES_MAX; i++)
		assert_succeeds(host_rules_add(arena, &rules, arena_printf(arena, "h%d", i), err));
	assert_fails_with(host_rules_add(arena, &rules, "more", err), "at most 1024");
}

static int within(struct arena *arena, const char *list, const char *ceiling, struct error *err)
{
	const struct host_rules rules = rules_of(arena, list);
	const struct host_rules most = rules_of(arena, ceiling);

	return host_rules_within(&rules, &most, err);
}

TEST(a_list_may_only_narrow_its_ceiling)
{
	assert_succeeds(within(arena, "", "", err));
	assert_succeeds(within(arena, "a.b.org:443 *.c.b.org *.b.org", "*.b.org", err));
	assert_succeeds(within(arena, "* a.org 8.8.8.0/24 0.0.0.0/0", "*", err));
	assert_succeeds(within(arena, "10.0.0.5:80", "10.0.0.0/8", err));
	assert_fails_with(within(arena, "a.org", "", err), "does not allow the host a.org");
	assert_int_equal(err->code, EPERM);
	assert_fails_with(within(arena, "a.org", "a.org:443", err), "a.org");
	assert_fails_with(within(arena, "*.a.org", "a.org b.a.org", err), "*.a.org");
	assert_fails_with(within(arena, "*", "*.org", err), "*");
	assert_fails_with(within(arena, "8.8.0.0/16", "8.8.8.0/24", err), "8.8.0.0/16");
	assert_fails_with(within(arena, "a.org 10.0.0.5", "* 0.0.0.0/0", err), "10.0.0.5");
	assert_fails_with(within(arena, "::ffff:127.0.0.0/104", "* ::/0", err), "127.0.0.0/8");
}

TEST(ports_are_parsed_strictly)
{
	const struct strings bad = text_split(arena, "0 80:0 :80 80: 65536 1:2:3 a -1 80/udp", " ");
	struct published_ports ports = {0};

	FOR_EACH(text, &bad)
		assert_fails_with(ports_add(arena, &ports, *text, err), "[HOSTPORT:]PORT");
	assert_succeeds(ports_add(arena, &ports, "8000", err));
	assert_succeeds(ports_add(arena, &ports, "8000:8000", err));
	assert_succeeds(ports_add(arena, &ports, "0:80", err));
	assert_succeeds(ports_add(arena, &ports, "0:81", err));
	assert_fails_with(ports_add(arena, &ports, "8000:82", err), "twice");
	assert_fails_with(ports_add(arena, &ports, "9000:3128", err), "the proxy's");
	assert_string_equal(json_encode_text(arena, &published_ports_type, &ports, NULL).data,
			    "[\"8000:8000\",\"0:80\",\"0:81\"]");
}

TEST(the_environment_replaces_an_images_proxy_and_keeps_its_java_options)
{
	const struct host_rules rules = rules_of(arena, "a.org 127.0.0.1:5000");
	const struct strings names = text_split(arena, PROXY_VARIABLES, " ");
	struct strings env =
		text_split(arena, "http_proxy=http://old JAVA_TOOL_OPTIONS=-Xmx1g", " ");

	proxy_environment(arena, &(struct host_rules){0}, &env);
	assert_int_equal(env.count, 2);
	proxy_environment(arena, &rules, &env);
	assert_int_equal(env.count, names.count);
	FOR_EACH(name, &names)
		assert_contains(text_join(arena, &env, "\n"), arena_printf(arena, "%s=", *name));
	assert_string_equal(env.items[0], "http_proxy=http://127.0.0.1:3128");
	assert_contains(env.items[1], "=-Xmx1g -Dhttp.proxyHost=127.0.0.1 ");
	assert_true(strings_contain(&env, "no_proxy=localhost,::1,0.0.0.0,sandbox"));
}

RUN_TESTS(cmocka_unit_test(no_wide_entry_opens_a_private_address_in_any_spelling),
	  cmocka_unit_test(a_private_address_opens_only_through_the_trusted_list),
	  cmocka_unit_test(the_hosts_own_public_address_must_be_listed_alone),
	  cmocka_unit_test(names_match_whole_labels_in_either_case),
	  cmocka_unit_test(entries_have_one_spelling),
	  cmocka_unit_test(bad_entries_and_targets_are_refused),
	  cmocka_unit_test(a_list_may_only_narrow_its_ceiling),
	  cmocka_unit_test(ports_are_parsed_strictly),
	  cmocka_unit_test(the_environment_replaces_an_images_proxy_and_keeps_its_java_options))
