#include "proxy/dial.h"

#include <linux/rtnetlink.h>
#include <netdb.h>
#include <nss.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/fd.h"
#include "proxy/tcp.h"

#define ADDRESSES_MAX 16
#define PATIENCE (30 * NS_PER_SECOND)
#define PATIENCE_WITH_MORE_TO_TRY (4 * NS_PER_SECOND)

struct destinations {
	LIST_OF(struct destination);
};

/* Other sources of names would load code, or talk to daemons, which the jail forbids. */
void dial_prepare_resolver(void)
{
	__nss_configure_lookup("hosts", "files dns");
	setenv("LOCALDOMAIN", ".", 1);
}

/* Asks the kernel for its route there. Returns 1 or 0, or -1 with errno. */
static int is_own_address(const struct address *address)
{
	const bool v4 = address_is_v4(address);
	const size_t size = v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct rtattr attribute;
		struct address value;
	} message = {
		{NLMSG_LENGTH(sizeof(struct rtmsg)) + RTA_LENGTH(size), RTM_GETROUTE,
		 NLM_F_REQUEST},
		{.rtm_family = v4 ? AF_INET : AF_INET6, .rtm_dst_len = (uint8_t)(8 * size)},
		{(unsigned short)RTA_LENGTH(size), RTA_DST},
	};
	AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	memcpy(&message.value, address->bytes + sizeof(*address) - size, size);
	if (kernel < 0 || send(kernel, &message, message.header.nlmsg_len, 0) < 0 ||
	    recv(kernel, &message, sizeof(message), 0) < 0)
		return -1;

	/* Any other answer says that there is no route, which there always is to an own address. */
	return message.header.nlmsg_type == RTM_NEWROUTE && message.route.rtm_type != RTN_UNICAST;
}

static int look_up(struct arena *arena, const struct host_rule *target, struct destinations *found,
		   struct error *err)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *answers;
	int code;

	if (!target->name) {
		*list_add(arena, found) = (struct destination){*target, target->range.first};
		return 0;
	}
	code = getaddrinfo(target->name, NULL, &hints, &answers);
	if (code)
		return fail_code(err, EHOSTUNREACH, "look up %s: %s", target->name,
				 gai_strerror(code));
	for (struct addrinfo *at = answers; at && found->count < ADDRESSES_MAX; at = at->ai_next)
		*list_add(arena, found) =
			(struct destination){*target, address_from_socket(at->ai_addr)};
	freeaddrinfo(answers);
	return 0;
}

/* The address stays unsaid, since what a name means inside the host's network is the host's. */
static int refuse(struct proxy_call *call, struct host_rule target, struct error *err)
{
	const char *host;

	target.port = 0;
	host = host_rule_format(&call->arena, &target);
	switchboard_deny(call->board, host);
	return fail_code(err, EPERM,
			 "%s is at a private address or one of this machine's own, which only an "
			 "administrator can open, by allowing that address too",
			 host);
}

static int find_permitted(struct proxy_call *call, const struct host_rule *target,
			  struct destinations *permitted, struct error *err)
{
	struct destinations found = {0};

	if (look_up(&call->arena, target, &found, err) < 0)
		return -1;
	FOR_EACH(destination, &found) {
		const int is_own = is_own_address(&destination->address);

		if (is_own < 0)
			return fail_errno(err, "ask for this machine's own addresses");
		destination->is_own = is_own;
		if (switchboard_permits(call->board, destination))
			*list_add(&call->arena, permitted) = *destination;
	}
	return permitted->count ? 0 : refuse(call, *target, err);
}

int dial_target(struct proxy_call *call, const struct host_rule *target, struct error *err)
{
	const char *host = host_rule_format(&call->arena, target);
	struct destinations permitted = {0};
	uint64_t deadline;

	if (switchboard_check_target(call, target, err) < 0 ||
	    find_permitted(call, target, &permitted, err) < 0)
		return -1;
	deadline = deadline_after(PATIENCE);
	FOR_EACH(destination, &permitted) {
		const bool is_last = destination == &permitted.items[permitted.count - 1];
		const uint64_t turn =
			deadline_after(is_last ? PATIENCE : PATIENCE_WITH_MORE_TO_TRY);
		const int callee =
			tcp_connect(&destination->address, target->port, MIN(turn, deadline));

		if (callee >= 0) {
			switchboard_connect(call, callee, destination);
			return 0;
		}
	}
	return fail_errno(err, "connect to %s", host);
}
