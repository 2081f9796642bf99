#include "launch/network.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"

/* Copies of the kernel's RTM_NEWADDR messages. */
struct addresses {
	LIST_OF(struct nlmsghdr *);
};

int network_raise_link(const char *name, struct error *err)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};

	(void)snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (fd < 0 || ioctl(fd, SIOCGIFFLAGS, &request) < 0)
		return fail_errno(err, "find the link %s", name);
	request.ifr_flags |= IFF_UP;
	return ioctl(fd, SIOCSIFFLAGS, &request) < 0 ? fail_errno(err, "set %s up", name) : 0;
}

static int open_own_namespace(int proc, struct error *err)
{
	int fd = openat(proc, "thread-self/ns/net", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "open a network namespace") : fd;
}

int network_make(int proc, struct error *err)
{
	AUTO_CLOSE int home = open_own_namespace(proc, err);
	AUTO_CLOSE int made = -1;

	if (home < 0)
		return -1;
	if (unshare(CLONE_NEWNET) < 0)
		return fail_errno(err, "make the container's network namespace");
	if (network_raise_link("lo", err) == 0)
		made = open_own_namespace(proc, err);
	if (setns(home, CLONE_NEWNET) < 0)
		return fail_errno(err, "leave the container's network namespace");
	return fd_take(&made);
}

static void add_attribute(struct text *message, unsigned short type, const void *data, size_t size)
{
	struct rtattr header = {.rta_len = (unsigned short)RTA_LENGTH(size), .rta_type = type};

	text_add_bytes(message, &header, sizeof(header));
	text_add_bytes(message, data, size);
	text_add_bytes(message, "\0\0\0", RTA_ALIGN(size) - size);
}

static struct text begin_request(struct arena *arena, uint16_t type, uint16_t flags,
				 const void *body, size_t size)
{
	struct nlmsghdr header = {.nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | flags};
	struct text message = {.arena = arena};

	text_add_bytes(&message, &header, sizeof(header));
	text_add_bytes(&message, body, size);
	return message;
}

/* Sends a request in the caller's namespace, and reads to its end. -1 and errno on failure. */
static int ask_kernel(struct text *request, struct addresses *addresses)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	alignas(struct nlmsghdr) char buffer[32768];
	ssize_t size;

	((struct nlmsghdr *)request->data)->nlmsg_len = (uint32_t)request->length;
	if (fd < 0 || send(fd, request->data, request->length, 0) < 0)
		return -1;
	while ((size = recv(fd, buffer, sizeof(buffer), 0)) > 0) {
		for (struct nlmsghdr *reply = (void *)buffer; NLMSG_OK(reply, (size_t)size);
		     reply = NLMSG_NEXT(reply, size)) {
			if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR) {
				errno = -*(int *)NLMSG_DATA(reply);
				return errno ? -1 : 0;
			}
			if (reply->nlmsg_type == RTM_NEWADDR && addresses)
				*list_add(request->arena, addresses) =
					arena_copy(request->arena, reply, reply->nlmsg_len);
		}
	}
	return -1;
}

static int restore_address(struct arena *arena, struct nlmsghdr *saved, unsigned index)
{
	struct ifaddrmsg body = *(struct ifaddrmsg *)NLMSG_DATA(saved);
	int left = (int)IFA_PAYLOAD(saved);
	struct text request;

	body.ifa_index = index;
	request = begin_request(arena, RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE | NLM_F_ACK, &body,
				sizeof(body));
	for (struct rtattr *attribute = IFA_RTA(NLMSG_DATA(saved)); RTA_OK(attribute, left);
	     attribute = RTA_NEXT(attribute, left))
		if (attribute->rta_type == IFA_ADDRESS || attribute->rta_type == IFA_LOCAL ||
		    attribute->rta_type == IFA_BROADCAST)
			add_attribute(&request, attribute->rta_type, RTA_DATA(attribute),
				      RTA_PAYLOAD(attribute));
	return ask_kernel(&request, NULL);
}

static int configure_inside(struct arena *arena, const char *name, unsigned host_index,
			    const struct addresses *addresses, struct error *err)
{
	unsigned index = if_nametoindex(name);

	FOR_EACH(saved, addresses) {
		const struct ifaddrmsg *address = NLMSG_DATA(*saved);

		if (address->ifa_index == host_index && (address->ifa_flags & IFA_F_PERMANENT) &&
		    address->ifa_scope == RT_SCOPE_UNIVERSE &&
		    restore_address(arena, *saved, index) < 0)
			return fail_errno(err, "restore an address");
	}
	return network_raise_link(name, err);
}

static int move_device(const struct net_device *device, uint32_t pid, int pidfd, int home,
		       struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *name = device->settings.name ? device->settings.name : device->host_name;
	struct ifinfomsg link = {.ifi_index = (int)if_nametoindex(device->host_name)};
	struct text list = begin_request(&arena, RTM_GETADDR, NLM_F_DUMP, &(struct ifaddrmsg){0},
					 sizeof(struct ifaddrmsg));
	struct text move = begin_request(&arena, RTM_NEWLINK, NLM_F_ACK, &link, sizeof(link));
	struct addresses addresses = {0};
	int result;

	add_attribute(&move, IFLA_NET_NS_PID, &pid, sizeof(pid));
	add_attribute(&move, IFLA_IFNAME, name, strlen(name) + 1);
	if (!link.ifi_index)
		return fail_code(err, ENODEV, "link not found");
	if (ask_kernel(&list, &addresses) < 0 || ask_kernel(&move, NULL) < 0)
		return fail_errno(err, "move it");
	if (setns(pidfd, CLONE_NEWNET) < 0)
		return fail_errno(err, "join the container's network namespace");
	result = configure_inside(&arena, name, (unsigned)link.ifi_index, &addresses, err);
	if (setns(home, CLONE_NEWNET) < 0)
		return fail_errno(err, "leave the container's network namespace");
	return result;
}

int network_move_devices(const struct net_devices *devices, pid_t pid, int pidfd, struct error *err)
{
	AUTO_CLOSE int home = devices->count ? open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC) : -1;

	if (devices->count && home < 0)
		return fail_errno(err, "open /proc/self/ns/net");
	FOR_EACH(device, devices)
		if (move_device(device, (uint32_t)pid, pidfd, home, err) < 0)
			return fail_context(err, "linux.netDevices.%s", device->host_name);
	return 0;
}
