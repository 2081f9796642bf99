#include "serve/root/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "base/socket.h"
#include "proxy/tcp.h"

/* For a client that has stopped reading, the kernel would else take megabytes of its answer. */
#define MOST_UNSENT_BYTES (16 * 1024)

static int fail_address(const char *address, struct error *err)
{
	return fail(err, "invalid value \"%s\" for --listen: expected %s", address,
		    "one such as 127.0.0.1:8750 or unix:/run/jobs.sock");
}

static int bind_unix(struct arena *arena, const char *path, struct error *err)
{
	AUTO_CLOSE int parent = directory_open_or_make(path_parent(arena, path), 0755, err);
	struct stat status;
	mode_t mask;
	int fd;

	if (parent < 0)
		return -1;
	if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode)) {
		AUTO_CLOSE int other = socket_connect(path, SOCK_STREAM | SOCK_NONBLOCK, err);

		if (other < 0 && err->code == ECONNREFUSED)
			unlink(path);
	}
	mask = umask(0177);
	fd = socket_bind(path, SOCK_STREAM, err);
	umask(mask);
	return fd;
}

static bool is_loopback(const struct sockaddr *address)
{
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;

	if (address->sa_family == AF_INET) {
		memcpy(&v4, address, sizeof(v4));
		return ntohl(v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	}
	memcpy(&v6, address, sizeof(v6));
	return IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr) ||
	       (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) && v6.sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
}

/* It is the address that is judged and not its name, which may stand for anything. */
static int bind_address(const struct service_config *config, const struct addrinfo *address,
			struct error *err)
{
	AUTO_CLOSE int fd = -1;

	if (!config->tls_cert && !config->plaintext && !is_loopback(address->ai_addr))
		return fail(err,
			    "--listen %s reaches beyond this machine, so tokens and jobs would "
			    "travel in the clear; give --tls-cert and --tls-key, or --plaintext if "
			    "the network is protected otherwise",
			    config->listen);
	fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MOST_UNSENT_BYTES}, sizeof(int)) <
		    0 ||
	    bind(fd, address->ai_addr, address->ai_addrlen) < 0)
		return fail_errno(err, "bind %s", config->listen);
	/* Connections inherit this. A silent WebSocket would not show that its client has vanished.
	 */
	tcp_keep_lively(fd);
	return fd_take(&fd);
}

static int bind_tcp(struct arena *arena, const struct service_config *config, struct error *err)
{
	const char *address = config->listen;
	const struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
	const char *colon = strrchr(address, ':');
	size_t bracket = colon && address[0] == '[' && colon[-1] == ']';
	struct addrinfo *found;
	const char *host;
	uint32_t port;
	int code;
	int fd;

	if (!colon || !parse_u32(colon + 1, &port) || port > UINT16_MAX)
		return fail_address(address, err);
	host = arena_copy(arena, address + bracket, (size_t)(colon - address) - 2 * bracket);
	code = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &found);
	if (code)
		return fail(err, "--listen %s: %s", address, gai_strerror(code));
	fd = bind_address(config, found, err);
	freeaddrinfo(found);
	return fd;
}

static const char *bound_address(struct arena *arena, int fd, const char *asked)
{
	struct sockaddr_storage address = {0};
	socklen_t size = sizeof(address);
	char port[NI_MAXSERV];

	if (getsockname(fd, (struct sockaddr *)&address, &size) < 0 ||
	    getnameinfo((struct sockaddr *)&address, size, NULL, 0, port, sizeof(port),
			NI_NUMERICSERV))
		return asked;
	return arena_printf(arena, "%.*s:%s", (int)(strrchr(asked, ':') - asked), asked, port);
}

int listener_open(struct arena *arena, const struct service_config *config, const char **address,
		  struct error *err)
{
	const char *path = config_socket_path(config);
	AUTO_CLOSE int fd = -1;

	/* An abstract socket has no mode to keep others out. */
	if (path && (!*path || *path == '@'))
		return fail_address(config->listen, err);
	fd = path ? bind_unix(arena, path, err) : bind_tcp(arena, config, err);
	if (fd < 0)
		return -1;
	if (listen(fd, SOMAXCONN) < 0 || fd_set_nonblocking(fd) < 0)
		return fail_errno(err, "listen on %s", config->listen);
	*address = path ? config->listen : bound_address(arena, fd, config->listen);
	return fd_take(&fd);
}
