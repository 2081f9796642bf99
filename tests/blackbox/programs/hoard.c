/*
 * Fills 100 loopback connections that it never reads, and prints how many MiB the kernel took. It
 * stops at 200 MiB by itself, so a limit that fails costs the machine no more than that.
 */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

#define CONNECTIONS 100
#define MOST_MIB 200

int main(void)
{
	static const char block[65536];
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t length = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	size_t held = 0;

	if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) < 0 ||
	    listen(listener, CONNECTIONS) < 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &length) < 0)
		err(1, "listen");
	for (int i = 0; i < CONNECTIONS && held >> 20 < MOST_MIB; i++) {
		int sender = socket(AF_INET, SOCK_STREAM, 0);
		ssize_t sent;

		if (sender < 0 || connect(sender, (struct sockaddr *)&address, length) < 0 ||
		    accept(listener, NULL, NULL) < 0)
			err(1, "connect");
		while ((sent = send(sender, block, sizeof(block), MSG_DONTWAIT)) > 0)
			held += (size_t)sent;
	}
	printf("%zu\n", held >> 20);
	return 0;
}
