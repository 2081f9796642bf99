#include "serve/common/protocol.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/socket.h"

#define LARGEST (sizeof(struct memo) + sizeof(((struct delivery *)0)->data) - 1)

int memo_send(int socket, struct memo memo, const void *data, size_t size, int fd)
{
	struct delivery whole = {.memo = memo};

	if (sizeof(memo) + size > LARGEST) {
		errno = EMSGSIZE;
		return -1;
	}
	if (size)
		memcpy(whole.data, data, size);
	return socket_send(socket, &whole, sizeof(memo) + size, fd);
}

int memo_receive(int socket, struct delivery *delivery)
{
	ssize_t size = socket_receive(socket, delivery, LARGEST, &delivery->fd);

	if (size <= 0)
		return (int)size;
	delivery->size = (size_t)size - sizeof(struct memo);
	delivery->data[delivery->size] = '\0';
	return 1;
}

int memo_receive_request(int socket, struct memo *memo, struct error *err)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(socket, memo, sizeof(*memo), MSG_TRUNC));

	if (size == 0 || (size < 0 && errno == ECONNRESET))
		return 0;
	if (size < 0)
		return fail_errno(err, "receive from the front");
	if (size != sizeof(*memo))
		return fail(err, "the front sent a request of %zd bytes", size);
	return 1;
}

/* A worker whose job has ended is held until the answer is out, while the next job starts. */
size_t protocol_slot_count(const struct service_config *config, const struct languages *languages)
{
	return (languages->count - 1) * config->pool + 2 * (size_t)config->workers;
}
