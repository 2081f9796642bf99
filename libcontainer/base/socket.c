#include "base/socket.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static int open_socket(const char *path, int type, bool binding)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	AUTO_CLOSE int parent = -1;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t size;

	if (fd < 0)
		return -1;
	if (strlen(path) >= sizeof(address.sun_path)) {
		parent = open(path_parent(&arena, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (parent < 0)
			return -1;
		path = arena_printf(&arena, "/proc/self/fd/%d/%s", parent, path_name(path));
	}
	if (strlen(path) >= sizeof(address.sun_path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(address.sun_path, path, strlen(path));
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
	if (binding ? bind(fd, (struct sockaddr *)&address, size)
		    : connect(fd, (struct sockaddr *)&address, size))
		return -1;
	return fd_take(&fd);
}

int socket_connect(const char *path, int type, struct error *err)
{
	int fd = open_socket(path, type, false);

	return fd < 0 ? fail_errno(err, "connect to %s", path) : fd;
}

int socket_bind(const char *path, int type, struct error *err)
{
	int fd = open_socket(path, type, true);

	return fd < 0 ? fail_errno(err, "bind %s", path) : fd;
}

int socket_send(int socket, const void *data, size_t size, int fd)
{
	union one_descriptor control = {0};
	struct iovec rest = {(void *)data, size};
	struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.space + CMSG_LEN(0), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	while (rest.iov_len) {
		ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));

		if (sent < 0)
			return -1;
		rest.iov_base = (char *)rest.iov_base + sent;
		rest.iov_len -= (size_t)sent;
		message.msg_control = NULL;
		message.msg_controllen = 0;
	}
	return 0;
}

ssize_t socket_receive(int socket, void *data, size_t size, int *fd)
{
	union one_descriptor control = {0};
	struct iovec buffer = {data, size};
	/* CMSG_LEN, since the padding of CMSG_SPACE has room for a second descriptor. */
	struct msghdr message = {.msg_iov = &buffer,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = CMSG_LEN(sizeof(*fd))};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	*fd = -1;
	if (got < 0)
		return -1;
	if (control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, control.space + CMSG_LEN(0), sizeof(*fd));
	if (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
		fd_close(fd);
		errno = message.msg_flags & MSG_TRUNC ? EMSGSIZE : EMFILE;
		return -1;
	}
	return got;
}
