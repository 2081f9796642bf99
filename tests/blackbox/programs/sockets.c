/* Servers for the sockets that a runtime connects to. Each prints "listening" once it is. */
#include "probe.h"

#include <err.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { TEXT_SIZE = 4096, BACKLOG = 8 };

struct message {
	char text[TEXT_SIZE];
	int fd; /* -1 unless exactly one came with it */
};

static struct sockaddr_un address_of(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	size_t length = strlen(path);

	if (length >= sizeof(address.sun_path))
		errx(EXIT_FAILURE, "too long for a socket: %s", path);
	memcpy(address.sun_path, path, length + 1);
	return address;
}

static int serve(const char *path, int type)
{
	struct sockaddr_un address = address_of(path);
	int server = (int)must(socket(AF_UNIX, type, 0), "socket");

	must(bind(server, (struct sockaddr *)&address, sizeof(address)), path);
	if (type == SOCK_STREAM)
		must(listen(server, BACKLOG), "listen");
	puts("listening");
	return server;
}

static struct message receive(int socket)
{
	struct message message = {.fd = -1};
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(4 * sizeof(int))];
	struct iovec data = {message.text, sizeof(message.text) - 1};
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	must(recvmsg(socket, &header, 0), "recvmsg");
	struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
	if (rights && rights->cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&message.fd, CMSG_DATA(rights), sizeof(int));
	return message;
}

static struct message accept_descriptor(int server)
{
	int connection = (int)must(accept(server, NULL, NULL), "accept");
	struct message message = receive(connection);

	close(connection);
	if (message.fd < 0)
		errx(EXIT_FAILURE, "the message did not carry exactly one descriptor");
	return message;
}

int command_console(char **args)
{
	struct message message = accept_descriptor(serve(args[0], SOCK_STREAM));
	ssize_t length = 0;

	while ((length = read(message.fd, message.text, sizeof(message.text))) > 0)
		must(write(STDOUT_FILENO, message.text, (size_t)length), "write");
	return EXIT_SUCCESS;
}

int command_pidfd(char **args)
{
	int server = serve(args[0], SOCK_STREAM);

	for (;;) {
		char line[TEXT_SIZE];
		int pidfd = accept_descriptor(server).fd;

		(void)snprintf(line, sizeof(line), "/proc/self/fdinfo/%d", pidfd);
		FILE *info = fopen(line, "re");
		if (!info)
			err(EXIT_FAILURE, "%s", line);
		while (fgets(line, sizeof(line), info))
			if (strncmp(line, "Pid:", strlen("Pid:")) == 0)
				printf("%s", line);
		(void)fclose(info);
		close(pidfd);
	}
}

static void answer_calls(int listener)
{
	struct pollfd waiting = {.fd = listener, .events = POLLIN};

	while (poll(&waiting, 1, -1) > 0 && waiting.revents == POLLIN) {
		struct seccomp_notif call = {0};
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
			continue;
		struct seccomp_notif_resp answer = {.id = call.id, .error = -ENOMEDIUM};
		(void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
}

int command_agent(char **args)
{
	int server = serve(args[0], SOCK_STREAM);

	for (;;) {
		struct message message = accept_descriptor(server);

		printf("%.*s\n", (int)strcspn(message.text, "\n"), message.text);
		if (must(fork(), "fork") == 0) {
			must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
			answer_calls(message.fd);
			_exit(EXIT_SUCCESS);
		}
		close(message.fd);
	}
}

int command_notify(char **args)
{
	int server = serve(args[0], SOCK_DGRAM);

	for (;;) {
		struct message message = receive(server);

		puts(message.text);
		/* The sender of BARRIER=1 waits for this. */
		if (message.fd >= 0)
			close(message.fd);
	}
}

int command_send(char **args)
{
	struct sockaddr_un address = address_of(args[0]);
	int client = (int)must(socket(AF_UNIX, SOCK_DGRAM, 0), "socket");

	must(sendto(client, args[1], strlen(args[1]), 0, (struct sockaddr *)&address,
		    sizeof(address)),
	     args[0]);
	close(client);
	return EXIT_SUCCESS;
}
