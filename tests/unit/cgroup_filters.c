#include "cgroup_test.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "cgroup/devices.h"
#include "cgroup/traffic.h"

enum { R = BPF_DEVCG_ACC_READ, W = BPF_DEVCG_ACC_WRITE, M = BPF_DEVCG_ACC_MKNOD };

static int plan_devices(struct arena *arena, const char *rules, struct device_filter *filter,
			struct error *err)
{
	struct resources resources =
		resources_from(arena, arena_printf(arena, "{'devices':[%s]}", rules));

	return device_filter_plan(arena, &resources.devices, filter, err);
}

#define ALLOW_ALL "{'allow':true,'access':'rwm'},"
#define DENY_ALL "{'allow':false,'access':'rwm'}"
#define DISK "'type':'b','major':8,'minor':1"

static const struct {
	const char *rules;
	int type;
	uint32_t major, minor, access;
	bool allowed;
} device_cases[] = {
	{"", 'c', 1, 3, R | W, true},
	{"", 'b', 1, 3, R, false},
	{"", 'c', 136, 77, R | W, true},
	{"", 'c', 1, 11, R, false},
	{"", 'b', 8, 1, M, true},
	{"", 'b', 8, 1, M | R, false},
	{DENY_ALL, 'c', 1, 9, R, true},
	{ALLOW_ALL DENY_ALL, 'b', 8, 1, R, false},
	{"{'allow':true}", 'b', 8, 1, R | W, true},
	{"{'allow':true," DISK ",'access':'r'}", 'b', 8, 1, R, true},
	{"{'allow':true," DISK ",'access':'r'}", 'b', 8, 1, R | W, false},
	{"{'allow':true," DISK ",'access':'r'}", 'b', 8, 2, R, false},
	{"{'allow':true," DISK ",'access':'r'},{'allow':true," DISK ",'access':'w'}", 'b', 8, 1,
	 R | W, true},
	{"{'allow':true," DISK "},{'allow':false,'type':'b','access':'w'}", 'b', 8, 1, W, false},
	{"{'allow':true," DISK "},{'allow':false,'type':'b','access':'w'}", 'b', 8, 1, R, true},
	{"{'allow':true,'type':'a','major':8,'access':'r'}", 'b', 8, 1, R, true},
	{"{'allow':true,'type':'a','major':8,'access':'r'}", 'b', 9, 1, R, false},
	{"{'allow':true,'type':'b','major':-1,'minor':-1,'access':'r'}", 'b', 9, 1, R, true},
	{ALLOW_ALL "{'allow':false," DISK ",'access':'wm'}", 'b', 8, 1, R, true},
	{ALLOW_ALL "{'allow':false," DISK ",'access':'wm'}", 'b', 8, 1, R | W, false},
	{ALLOW_ALL "{'allow':false," DISK ",'access':'wm'}", 'b', 8, 1, M, false},
	{ALLOW_ALL "{'allow':false," DISK ",'access':'wm'}", 'b', 8, 2, W, true},
};

TEST(the_device_program_follows_the_rules)
{
	for (size_t i = 0; i < ARRAY_SIZE(device_cases); i++) {
		__auto_type row = &device_cases[i];
		struct bpf_cgroup_dev_ctx context = {
			row->access << 16 |
				(row->type == 'c' ? BPF_DEVCG_DEV_CHAR : BPF_DEVCG_DEV_BLOCK),
			row->major, row->minor};
		struct machine machine = {0};
		struct device_filter filter;
		struct bpf_code code;

		assert_succeeds(plan_devices(arena, row->rules, &filter, err));
		code = device_filter_compile(arena, &filter);
		memcpy(machine.memory, &context, sizeof(context));
		if (machine_run(&machine, &code) != row->allowed)
			assert_string_equal(arena_printf(arena, "case %zu", i), "no wrong verdict");
	}
}

TEST(a_hole_in_a_wildcard_is_refused)
{
	struct device_filter filter;

	assert_fails_with(plan_devices(arena, "{'allow':true,'type':'b'},{'allow':false," DISK "}",
				       &filter, err),
			  "\"b 8:1 rwm\" cannot take back a part of \"b *:* rwm\"");
}

static struct traffic_rule rule_for(const char *address, uint32_t prefix, uint32_t first,
				    uint32_t last)
{
	struct traffic_rule rule = {
		strchr(address, ':') ? AF_INET6 : AF_INET, {0}, prefix, first, last};

	assert_int_equal(inet_pton(rule.family, address, rule.address), 1);
	return rule;
}

static bool connects(struct arena *arena, const struct traffic_policy *policy,
		     const struct traffic_rule *remote)
{
	struct bpf_sock_addr context = {.user_port = htons(remote->first_port)};
	bool v4 = remote->family == AF_INET;
	struct bpf_code code = traffic_filter_compile(
		arena, policy, v4 ? BPF_CGROUP_INET4_CONNECT : BPF_CGROUP_INET6_CONNECT);
	struct machine machine = {0};

	memcpy(v4 ? &context.user_ip4 : context.user_ip6, remote->address, v4 ? 4 : 16);
	memcpy(machine.memory, &context, sizeof(context));
	return machine_run(&machine, &code);
}

enum { LOOPBACK = 1, ETHERNET };

/* The local end is all zeroes, which no case allows. */
static bool passes_on(struct arena *arena, const struct traffic_policy *policy,
		      const struct traffic_rule *remote, uint8_t protocol, bool outgoing,
		      uint32_t interface, size_t options_size)
{
	struct bpf_code code = traffic_filter_compile(
		arena, policy, outgoing ? BPF_CGROUP_INET_EGRESS : BPF_CGROUP_INET_INGRESS);
	struct ip6_hdr v6 = {0};
	struct iphdr v4 = {.version = 4, .protocol = protocol};
	size_t header_size = remote->family == AF_INET ? sizeof(v4) + options_size : sizeof(v6);
	uint16_t port = htons(remote->first_port);
	uint8_t packet[sizeof(v6) + 4] = {0};
	struct machine machine = {.packet = packet, .packet_size = sizeof(packet)};
	struct __sk_buff context = {.ifindex = interface,
				    .ingress_ifindex = outgoing ? 0 : interface};

	v4.ihl = header_size / 4 & 0xf;
	v6.ip6_vfc = 6 << 4;
	v6.ip6_nxt = protocol;
	memcpy(outgoing ? &v4.daddr : &v4.saddr, remote->address, 4);
	memcpy(outgoing ? &v6.ip6_dst : &v6.ip6_src, remote->address, 16);
	if (remote->family == AF_INET)
		memcpy(packet, &v4, sizeof(v4));
	else
		memcpy(packet, &v6, sizeof(v6));
	memcpy(packet + header_size + (outgoing ? 2 : 0), &port, sizeof(port));
	memcpy(machine.memory, &context, sizeof(context));
	return machine_run(&machine, &code);
}

static bool passes(struct arena *arena, const struct traffic_policy *policy,
		   const struct traffic_rule *remote, uint8_t protocol, bool outgoing)
{
	return passes_on(arena, policy, remote, protocol, outgoing, LOOPBACK, 0);
}

static const struct {
	const char *address;
	uint16_t port;
	bool allowed;
} remotes[] = {
	{"127.0.0.1", 80, true},
	{"127.9.9.9", 1, true},
	{"127.0.0.11", 53, false},
	{"127.0.0.11", 4444, false},
	{"::1", 80, true},
	{"::2", 80, false},
	{"10.1.0.0", 80, true},
	{"10.1.15.255", 90, true},
	{"10.1.16.0", 80, false},
	{"10.1.0.1", 79, false},
	{"10.1.0.1", 91, false},
	{"192.0.2.7", 1, true},
	{"192.0.2.8", 1, false},
	{"fd00:0:8000::1", 443, true},
	{"fd00:0:7fff::1", 443, false},
	{"fd00:0:8000::1", 444, false},
	{"a01::", 80, false},
	{"198.51.100.9", 5, true},
};

static struct traffic_policy example_policy(struct arena *arena)
{
	struct traffic_policy policy = {.filtered = true};

	*list_add(arena, &policy.allow) = rule_for("10.1.0.0", 20, 80, 90);
	*list_add(arena, &policy.allow) = rule_for("192.0.2.7", 32, 0, 65535);
	*list_add(arena, &policy.allow) = rule_for("fd00:0:8000::", 33, 443, 443);
	*list_add(arena, &policy.allow) = rule_for("::ffff:198.51.100.0", 120, 5, 5);
	return policy;
}

TEST(all_traffic_programs_agree_with_the_policy)
{
	struct traffic_policy policy = example_policy(arena);

	for (size_t i = 0; i < ARRAY_SIZE(remotes); i++) {
		const char *address = remotes[i].address;
		struct traffic_rule remote = rule_for(address, 0, remotes[i].port, 0);
		int verdicts = connects(arena, &policy, &remote) +
			       passes(arena, &policy, &remote, IPPROTO_TCP, true) +
			       passes(arena, &policy, &remote, IPPROTO_UDP, false);

		if (remote.family == AF_INET)
			remote = rule_for(arena_printf(arena, "::ffff:%s", address), 0,
					  remotes[i].port, 0);
		if (verdicts + connects(arena, &policy, &remote) != 4 * remotes[i].allowed)
			assert_string_equal(address, "no wrong verdict");
	}
}

TEST(a_rule_with_ports_is_for_tcp_and_udp_alone)
{
	struct traffic_policy policy = example_policy(arena);
	struct traffic_rule with_ports = rule_for("10.1.0.1", 0, 80, 0);
	struct traffic_rule without = rule_for("192.0.2.7", 0, 80, 0);
	struct traffic_rule loopback = rule_for("::1", 0, 80, 0);

	assert_false(passes(arena, &policy, &with_ports, IPPROTO_ICMP, true));
	assert_true(passes(arena, &policy, &without, IPPROTO_ICMP, true));
	assert_true(passes(arena, &policy, &loopback, IPPROTO_ICMPV6, true));
	assert_false(passes(arena, &policy, &loopback, IPPROTO_ROUTING, true));
}

TEST(a_rule_for_the_resolver_outlasts_its_translation)
{
	struct traffic_policy policy = {.filtered = true};
	struct traffic_rule translated = rule_for("127.0.0.11", 0, 41234, 0);

	*list_add(arena, &policy.allow) = rule_for("::", 0, 0, 65535);
	*list_add(arena, &policy.allow) = rule_for("0.0.0.0", 0, 443, 443);
	assert_false(passes(arena, &policy, &translated, IPPROTO_UDP, true));
	*list_add(arena, &policy.allow) = rule_for("127.0.0.11", 32, 53, 53);
	assert_true(passes(arena, &policy, &translated, IPPROTO_UDP, true));
}

TEST(a_filter_that_cannot_be_applied_is_refused)
{
	struct traffic_policy policy = {.filtered = true};
	struct cgroup v1 = mock_cgroup(arena, CGROUP_V1, "/c");
	struct cgroup v2 = mock_cgroup(arena, CGROUP_V2, "/c");
	struct host root = {.privileged = true};
	struct host user = {0};

	assert_succeeds(traffic_filter_check(&root, &v2, &policy, err));
	assert_fails_with(traffic_filter_check(&root, &v1, &policy, err), "needs cgroup v2");
	assert_fails_with(traffic_filter_check(&user, &v2, &policy, err), "needs root");
}

TEST(a_loopback_address_passes_on_no_other_interface)
{
	static const char *const addresses[] = {"127.0.0.1", "127.0.0.11", "::1"};
	struct traffic_policy policy = example_policy(arena);
	struct traffic_rule allowed = rule_for("192.0.2.7", 0, 53, 0);

	*list_add(arena, &policy.allow) = rule_for("127.0.0.11", 32, 53, 53);
	for (int out = 0; out < 2; out++) {
		assert_true(passes_on(arena, &policy, &allowed, IPPROTO_UDP, out, ETHERNET, 0));
		for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
			struct traffic_rule remote = rule_for(addresses[i], 0, 53, 0);

			assert_true(passes(arena, &policy, &remote, IPPROTO_UDP, out));
			assert_false(
				passes_on(arena, &policy, &remote, IPPROTO_UDP, out, ETHERNET, 0));
		}
	}
}

TEST(an_ipv4_packet_with_options_is_dropped)
{
	struct traffic_policy policy = example_policy(arena);
	struct traffic_rule remote = rule_for("192.0.2.7", 0, 80, 0);

	for (int out = 0; out < 2; out++) {
		assert_true(passes_on(arena, &policy, &remote, IPPROTO_UDP, out, ETHERNET, 0));
		assert_false(passes_on(arena, &policy, &remote, IPPROTO_UDP, out, ETHERNET, 8));
	}
}

RUN_TESTS(cmocka_unit_test(the_device_program_follows_the_rules),
	  cmocka_unit_test(a_hole_in_a_wildcard_is_refused),
	  cmocka_unit_test(all_traffic_programs_agree_with_the_policy),
	  cmocka_unit_test(a_rule_with_ports_is_for_tcp_and_udp_alone),
	  cmocka_unit_test(a_rule_for_the_resolver_outlasts_its_translation),
	  cmocka_unit_test(a_filter_that_cannot_be_applied_is_refused),
	  cmocka_unit_test(a_loopback_address_passes_on_no_other_interface),
	  cmocka_unit_test(an_ipv4_packet_with_options_is_dropped))
