#include "serve/common/protocol.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/socket.h"

#define LARGEST (sizeof(struct message) + sizeof(((struct delivery *)0)->data) - 1)

int message_send(int socket, struct message message, const void *data, size_t size, int fd)
{
	struct delivery whole = {.message = message};

	if (sizeof(message) + size > LARGEST) {
		errno = EMSGSIZE;
		return -1;
	}
	if (size)
		memcpy(whole.data, data, size);
	return socket_send(socket, &whole, sizeof(message) + size, fd);
}

int message_receive(int socket, struct delivery *delivery)
{
	ssize_t size = socket_receive(socket, delivery, LARGEST, &delivery->fd);

	if (size <= 0)
		return (int)size;
	delivery->size = (size_t)size - sizeof(struct message);
	delivery->data[delivery->size] = '\0';
	return 1;
}

int message_receive_request(int socket, struct message *message, struct error *err)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(socket, message, sizeof(*message), MSG_TRUNC));

	if (size == 0 || (size < 0 && errno == ECONNRESET))
		return 0;
	if (size < 0)
		return fail_errno(err, "receive from the front");
	if (size != sizeof(*message))
		return fail(err, "the front sent a request of %zd bytes", size);
	return 1;
}

/* A worker whose job has ended is held until the answer is out, while the next job starts. */
size_t protocol_slot_count(const struct config *config, const struct languages *languages)
{
	return (languages->count - 1) * config->pool + 2 * (size_t)config->workers;
}
