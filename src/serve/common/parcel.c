#include "serve/common/parcel.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/socket.h"
#include "serve/common/fields.h"

#define HEAD_BYTES offsetof(struct parcel, data)

int parcel_send(int socket, uint32_t type, uint32_t value, const void *data, size_t size, int fd)
{
	const uint32_t head[] = {type, value};
	struct iovec parts[] = {{(void *)head, HEAD_BYTES}, {(void *)data, size}};
	AUTO_FREE struct arena arena = {0};
	struct text whole = {.arena = &arena};

	if (fd < 0)
		return TEMP_FAILURE_RETRY(
			       sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
				       MSG_NOSIGNAL)) < 0
			       ? -1
			       : 0;
	text_add_bytes(&whole, head, HEAD_BYTES);
	text_add_bytes(&whole, data, size);
	return socket_send(socket, whole.data, whole.length, fd);
}

static ssize_t receive(int socket, struct parcel *parcel, int *fd)
{
	size_t most = HEAD_BYTES + PARCEL_BYTES;

	return fd ? socket_receive(socket, parcel, most, fd)
		  : TEMP_FAILURE_RETRY(recv(socket, parcel, most, MSG_TRUNC));
}

int parcel_receive(int socket, struct parcel *parcel, int *fd)
{
	ssize_t size = receive(socket, parcel, fd);

	/* A peer that left some of ours unread shows as this, once, ahead of what it last sent. */
	if (size < 0 && errno == ECONNRESET)
		size = receive(socket, parcel, fd);
	if (size <= 0)
		return (int)size;
	if ((size_t)size < HEAD_BYTES || (size_t)size > HEAD_BYTES + PARCEL_BYTES) {
		errno = EMSGSIZE;
		return -1;
	}
	parcel->size = (size_t)size - HEAD_BYTES;
	parcel->data[parcel->size] = '\0';
	return 1;
}

int parcel_send_message(int socket, uint32_t type, const struct text *data, int fd)
{
	const char *rest = text_string(data);
	size_t size = data->length;

	for (; size > PARCEL_BYTES; rest += PARCEL_BYTES, size -= PARCEL_BYTES)
		if (parcel_send(socket, PARCEL_MORE, 0, rest, PARCEL_BYTES, -1) < 0)
			return -1;
	return parcel_send(socket, type, 0, rest, size, fd);
}

int parcel_send_error(int socket, const struct error *err)
{
	return parcel_send(socket, PARCEL_FAILED, (uint32_t)err->code, err->text, strlen(err->text),
			   -1);
}

int parcel_receive_message(struct arena *arena, int socket, struct pairs *fields, int *fd,
			   struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct text data = {.arena = &scratch};
	struct parcel *parcel = arena_new(&scratch, struct parcel);

	do {
		int received = parcel_receive(socket, parcel, fd);

		if (received <= 0)
			return received < 0 ? fail_errno(err, "receive a request") : 0;
		if (data.length + parcel->size > PARCEL_MESSAGE_BYTES)
			return fail_code(err, E2BIG, "the request is too large");
		text_add_bytes(&data, parcel->data, parcel->size);
	} while (parcel->type == PARCEL_MORE);
	if (!parcel->type || parcel->type > INT32_MAX)
		return fail_code(err, EPROTO, "the request has no type");
	return fields_parse(arena, data.data, data.length, fields, err) < 0 ? -1
									    : (int)parcel->type;
}

bool parcel_id_is_valid(const char *id)
{
	size_t length = id ? strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789") : 0;

	return length && length <= PARCEL_ID_MAX && !id[length];
}
