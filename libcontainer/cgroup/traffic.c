#include "cgroup/traffic.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "base/fd.h"
#include "cgroup/control.h"

#define LAST_PORT 65535
#define NO_PORT (LAST_PORT + 1) /* of a packet that is neither TCP nor UDP */
#define DNS_PORT 53
#define LOOPBACK_INDEX 1 /* in every network namespace */

/* What is judged: the remote address, as words in network order, and the remote port. */
enum { ADDRESS = BPF_REG_2, CONTEXT = BPF_REG_6, PORT, PROTOCOL, HEADER_SIZE };

/* Where on the stack a packet's bytes are copied to. */
enum { HEADER = -40, PORT_BYTES = -48 };

static const struct traffic_rule loopback_v4 = {AF_INET, {127}, 8};
static const struct traffic_rule loopback_v6 = {AF_INET6, {[15] = 1}, 128};
static const struct traffic_rule unspecified_v4 = {AF_INET, {0}, 32};
static const struct traffic_rule unspecified_v6 = {AF_INET6, {0}, 128};
static const struct traffic_rule mapped_v4 = {AF_INET6, {[10] = 0xff, 0xff}, 96};

/* Docker's resolver, which forwards outward, and to which port 53 is translated to any other. */
static const struct traffic_rule resolver = {AF_INET, {127, 0, 0, 11}, 32};

static uint32_t word_mask(const struct traffic_rule *range, unsigned word)
{
	uint32_t bits = range->prefix_length > 32 * word ? range->prefix_length - 32 * word : 0;

	return bits >= 32 ? UINT32_MAX : htonl(~(UINT32_MAX >> bits));
}

static uint32_t word_of(const struct traffic_rule *range, unsigned word)
{
	uint32_t value;

	memcpy(&value, range->address + 4 * word, sizeof(value));
	return value & word_mask(range, word);
}

static bool contains(const struct traffic_rule *range, const struct traffic_rule *part)
{
	for (unsigned word = 0; word < 4; word++)
		if ((word_of(part, word) & word_mask(range, word)) != word_of(range, word))
			return false;
	return range->family == part->family && range->prefix_length <= part->prefix_length;
}

static bool names_ports(const struct traffic_rule *rule)
{
	return rule->last_port && (rule->first_port || rule->last_port < LAST_PORT);
}

/* A v4-mapped range as the IPv4 range that it is on the wire. */
static struct traffic_rule unmapped(const struct traffic_rule *rule)
{
	struct traffic_rule plain = *rule;

	if (contains(&mapped_v4, rule)) {
		plain.family = AF_INET;
		plain.prefix_length -= mapped_v4.prefix_length;
		memcpy(plain.address, rule->address + 12, 4);
	}
	return plain;
}

static void jump_unless_matches(struct bpf_code *code, const struct traffic_rule *rule,
				struct bpf_label *otherwise)
{
	for (unsigned word = 0; word < 4 && word_mask(rule, word); word++) {
		bpf_copy(code, BPF_REG_0, ADDRESS + word);
		bpf_compute(code, BPF_AND, BPF_REG_0, word_mask(rule, word));
		bpf_jump_if(code, BPF_REG_0, BPF_JNE, word_of(rule, word), otherwise);
	}

	/* On a copy: what the verifier learns of PORT itself would multiply its paths. */
	if (names_ports(rule)) {
		bpf_copy(code, BPF_REG_0, PORT);
		bpf_compute(code, BPF_SUB, BPF_REG_0, rule->first_port);
		bpf_jump_if(code, BPF_REG_0, BPF_JGT, rule->last_port - rule->first_port,
			    otherwise);
	}
}

static void return_if_matches(struct bpf_code *code, const struct traffic_rule *rule, bool allow)
{
	struct bpf_label next = {0};

	jump_unless_matches(code, rule, &next);

	/* The verifier refuses code that nothing leads to, so even a match of all has a jump. */
	if (!next.count)
		bpf_jump_if(code, PORT, BPF_JGT, NO_PORT, &next);
	bpf_return(code, allow);
	bpf_place(code, &next);
}

static void judge(struct bpf_code *code, const struct traffic_policy *policy, int family)
{
	bool may_resolve = false;

	FOR_EACH(written, &policy->allow) {
		struct traffic_rule rule = unmapped(written);

		if (rule.family == family)
			return_if_matches(code, &rule, true);
		if (contains(&rule, &resolver) && rule.first_port <= DNS_PORT &&
		    rule.last_port >= DNS_PORT)
			may_resolve = true;
	}
	if (family == AF_INET && !may_resolve)
		return_if_matches(code, &resolver, false);
	return_if_matches(code, family == AF_INET ? &loopback_v4 : &loopback_v6, true);
	bpf_return(code, false);
}

static void load_address(struct bpf_code *code, int family, uint8_t base, int offset)
{
	for (int word = 0; word < (family == AF_INET ? 1 : 4); word++)
		bpf_load(code, BPF_W, ADDRESS + word, base, offset + 4 * word);
}

static void port_to_host_order(struct bpf_code *code)
{
	bpf_emit(code, BPF_ALU | BPF_END | BPF_TO_BE, PORT, 0, 0, 16);
}

static void compile_connect(struct bpf_code *code, const struct traffic_policy *policy, int family)
{
	struct bpf_label not_mapped = {0};

	bpf_load(code, BPF_W, PORT, CONTEXT, offsetof(struct bpf_sock_addr, user_port));
	port_to_host_order(code);
	if (family == AF_INET) {
		load_address(code, family, CONTEXT, offsetof(struct bpf_sock_addr, user_ip4));
	} else {
		load_address(code, family, CONTEXT, offsetof(struct bpf_sock_addr, user_ip6));
		jump_unless_matches(code, &mapped_v4, &not_mapped);
		bpf_copy(code, ADDRESS, ADDRESS + 3);
	}

	/* The kernel turns the unspecified address into a local one, which the packets will show.
	 */
	return_if_matches(code, &unspecified_v4, true);
	judge(code, policy, AF_INET);
	if (family == AF_INET6) {
		bpf_place(code, &not_mapped);
		return_if_matches(code, &unspecified_v6, true);
		judge(code, policy, AF_INET6);
	}
}

/* Copies `size` bytes of the packet, from the offset in register 2, to the stack. */
static void copy_from_packet(struct bpf_code *code, int to, uint32_t size, struct bpf_label *deny)
{
	bpf_copy(code, BPF_REG_1, CONTEXT);
	bpf_copy(code, BPF_REG_3, BPF_REG_10);
	bpf_emit(code, BPF_ALU64 | BPF_ADD, BPF_REG_3, 0, 0, to);
	bpf_compute(code, BPF_MOV, BPF_REG_4, size);
	bpf_emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_skb_load_bytes);
	bpf_jump_if(code, BPF_REG_0, BPF_JNE, 0, deny);
}

static void copy_header(struct bpf_code *code, uint32_t size, struct bpf_label *deny)
{
	bpf_compute(code, BPF_MOV, BPF_REG_2, 0);
	copy_from_packet(code, HEADER, size, deny);
}

/* The hooks see whole packets: before they are fragmented, and after they are put together. */
static void load_remote_port(struct bpf_code *code, bool outgoing, struct bpf_label *deny)
{
	struct bpf_label has_ports = {0};
	struct bpf_label done = {0};

	bpf_compute(code, BPF_MOV, PORT, NO_PORT);
	bpf_jump_if(code, PROTOCOL, BPF_JEQ, IPPROTO_TCP, &has_ports);
	bpf_jump_if(code, PROTOCOL, BPF_JNE, IPPROTO_UDP, &done);
	bpf_place(code, &has_ports);
	bpf_copy(code, BPF_REG_2, HEADER_SIZE);
	copy_from_packet(code, PORT_BYTES, 4, deny);
	bpf_load(code, BPF_H, PORT, BPF_REG_10, PORT_BYTES + (outgoing ? 2 : 0));
	port_to_host_order(code);
	bpf_place(code, &done);
}

static void load_ipv4(struct bpf_code *code, bool outgoing, struct bpf_label *deny)
{
	bpf_compute(code, BPF_AND, HEADER_SIZE, 0xf);
	bpf_compute(code, BPF_LSH, HEADER_SIZE, 2);

	/* Among the options can stand a route to an address that the header does not show. */
	bpf_jump_if(code, HEADER_SIZE, BPF_JNE, sizeof(struct iphdr), deny);
	bpf_load(code, BPF_B, PROTOCOL, BPF_REG_10, HEADER + (int)offsetof(struct iphdr, protocol));
	load_remote_port(code, outgoing, deny);
	load_address(code, AF_INET, BPF_REG_10,
		     HEADER + (int)(outgoing ? offsetof(struct iphdr, daddr)
					     : offsetof(struct iphdr, saddr)));
}

static void load_ipv6(struct bpf_code *code, bool outgoing, struct bpf_label *deny)
{
	/* Behind these can stand a route to an address that the header does not show. */
	static const uint8_t detours[] = {IPPROTO_HOPOPTS, IPPROTO_DSTOPTS, IPPROTO_ROUTING};

	copy_header(code, sizeof(struct ip6_hdr), deny);
	bpf_compute(code, BPF_MOV, HEADER_SIZE, sizeof(struct ip6_hdr));
	bpf_load(code, BPF_B, PROTOCOL, BPF_REG_10,
		 HEADER + (int)offsetof(struct ip6_hdr, ip6_nxt));
	for (size_t i = 0; i < ARRAY_SIZE(detours); i++)
		bpf_jump_if(code, PROTOCOL, BPF_JEQ, detours[i], deny);
	load_remote_port(code, outgoing, deny);
	load_address(code, AF_INET6, BPF_REG_10,
		     HEADER + (int)(outgoing ? offsetof(struct ip6_hdr, ip6_dst)
					     : offsetof(struct ip6_hdr, ip6_src)));
}

/* A socket may choose its interface, and the kernel then sends even to 127.0.0.1 through it. */
static void drop_stray_loopback(struct bpf_code *code, const struct traffic_rule *loopback,
				bool outgoing)
{
	struct bpf_label local = {0};

	bpf_load(code, BPF_W, BPF_REG_0, CONTEXT,
		 outgoing ? offsetof(struct __sk_buff, ifindex)
			  : offsetof(struct __sk_buff, ingress_ifindex));
	bpf_jump_if(code, BPF_REG_0, BPF_JEQ, LOOPBACK_INDEX, &local);
	return_if_matches(code, loopback, false);
	bpf_place(code, &local);
}

static void compile_packets(struct bpf_code *code, const struct traffic_policy *policy,
			    bool outgoing)
{
	struct bpf_label ipv6 = {0};
	struct bpf_label deny = {0};

	/* The first byte holds the version, and IPv4's header size. */
	copy_header(code, sizeof(struct iphdr), &deny);
	bpf_load(code, BPF_B, HEADER_SIZE, BPF_REG_10, HEADER);
	bpf_copy(code, BPF_REG_0, HEADER_SIZE);
	bpf_compute(code, BPF_RSH, BPF_REG_0, 4);
	bpf_jump_if(code, BPF_REG_0, BPF_JEQ, 6, &ipv6);
	bpf_jump_if(code, BPF_REG_0, BPF_JNE, 4, &deny);
	load_ipv4(code, outgoing, &deny);
	drop_stray_loopback(code, &loopback_v4, outgoing);
	judge(code, policy, AF_INET);

	bpf_place(code, &ipv6);
	load_ipv6(code, outgoing, &deny);
	drop_stray_loopback(code, &loopback_v6, outgoing);
	judge(code, policy, AF_INET6);

	bpf_place(code, &deny);
	bpf_return(code, false);
}

static bool is_packet_hook(enum bpf_attach_type hook)
{
	return hook == BPF_CGROUP_INET_INGRESS || hook == BPF_CGROUP_INET_EGRESS;
}

struct bpf_code traffic_filter_compile(struct arena *arena, const struct traffic_policy *policy,
				       enum bpf_attach_type hook)
{
	struct bpf_code code = {.arena = arena};

	bpf_copy(&code, CONTEXT, BPF_REG_1);
	if (is_packet_hook(hook))
		compile_packets(&code, policy, hook == BPF_CGROUP_INET_EGRESS);
	else
		compile_connect(&code, policy,
				hook == BPF_CGROUP_INET4_CONNECT ? AF_INET : AF_INET6);
	return code;
}

int traffic_filter_check(const struct host *host, const struct cgroup *cgroup,
			 const struct traffic_policy *policy, struct error *err)
{
	if (!policy || !policy->filtered)
		return 0;
	if (!host->privileged)
		return fail(err, "the policy's traffic filter needs root on the host");
	if (!cgroup_directory(cgroup, NULL))
		return fail(err, "the policy's traffic filter needs cgroup v2, alone or beside v1");
	return 0;
}

/*
 * Before Linux 5.15, a socket under v1's network controllers escaped the programs of its v2 cgroup.
 * cpu.idle came in the same release.
 */
static int check_sockets_stay(const struct cgroup *cgroup, struct error *err)
{
	const struct cgroup_directory *cpu = cgroup_directory(cgroup, "cpu");
	uint64_t idle;

	if (cgroup->layout == CGROUP_V2 ||
	    (!cgroup_directory(cgroup, "net_cls") && !cgroup_directory(cgroup, "net_prio")) ||
	    (cpu && control_read_number(cpu->path, "cpu.idle", NULL, &idle, err) == 0))
		return 0;
	return fail(err, "beside net_cls or net_prio it needs Linux 5.15");
}

static int attach_all(struct arena *arena, const char *directory,
		      const struct traffic_policy *policy, struct error *err)
{
	static const enum bpf_attach_type hooks[] = {
		BPF_CGROUP_INET_EGRESS,
		BPF_CGROUP_INET_INGRESS,
		BPF_CGROUP_INET4_CONNECT,
		BPF_CGROUP_INET6_CONNECT,
	};
	AUTO_CLOSE int cgroup = control_open(directory, ".", O_DIRECTORY, err);

	if (cgroup < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		struct bpf_code code = traffic_filter_compile(arena, policy, hooks[i]);
		enum bpf_prog_type type = is_packet_hook(hooks[i]) ? BPF_PROG_TYPE_CGROUP_SKB
								   : BPF_PROG_TYPE_CGROUP_SOCK_ADDR;
		AUTO_CLOSE int program =
			bpf_program_load(&code, type, hooks[i], "redoubt_traffic", err);

		if (program < 0 || bpf_program_attach(program, cgroup, hooks[i], err) < 0)
			return -1;
	}
	return 0;
}

int traffic_filter_apply(struct arena *arena, const struct cgroup *cgroup,
			 const struct traffic_policy *policy, struct error *err)
{
	if (!policy || !policy->filtered)
		return 0;
	if (check_sockets_stay(cgroup, err) < 0 ||
	    attach_all(arena, cgroup_directory(cgroup, NULL)->path, policy, err) < 0)
		return fail_context(err, "cannot apply the policy's traffic filter");
	return 0;
}
