#include "launch/channel.h"

#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/socket.h"

#define HEADER_SIZE offsetof(struct message, text)

int channel_send(int channel, enum message_type type, int value, const char *text, int fd,
		 struct error *err)
{
	struct message message = {.type = type, .value = value};
	size_t length = text ? strnlen(text, sizeof(message.text) - 1) : 0;
	size_t size = HEADER_SIZE + length;

	if (length)
		memcpy(message.text, text, length);
	if ((fd < 0 ? fd_write_all(channel, &message, size)
		    : socket_send(channel, &message, size, fd)) < 0)
		return fail_errno(err, "send a message during the launch");
	return 0;
}

int message_check(struct message *message, size_t size, struct error *err)
{
	if (size == 0) {
		*message = (struct message){.type = MESSAGE_CLOSED};
		return MESSAGE_CLOSED;
	}
	if (size < HEADER_SIZE || size >= sizeof(*message) || message->type == MESSAGE_CLOSED ||
	    message->type >= MESSAGE_TYPES)
		return fail_code(err, EPROTO, "a malformed message came during the launch");
	message->text[size - HEADER_SIZE] = '\0';
	if (message->type == MESSAGE_FAILED)
		return fail_code(err, message->value, "%s", message->text);
	return (int)message->type;
}

int channel_receive(int channel, struct message *message, int *fd, struct error *err)
{
	ssize_t size;
	int type;

	/* A reset says that the other end left a message unread. What it sent is still there. */
	do
		size = fd ? socket_receive(channel, message, sizeof(*message), fd)
			  : read(channel, message, sizeof(*message));
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	if (size < 0)
		return fail_errno(err, "receive a message during the launch");
	type = message_check(message, (size_t)size, err);
	if (type < 0 && fd)
		fd_close(fd);
	return type;
}
