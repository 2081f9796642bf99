/* A message from a container's process, which may have been taken over. */
#include "launch/channel.h"
#include "target.h"

FUZZ_TARGET
{
	struct message *message = arena_new(arena, struct message);
	size_t received = size < sizeof(*message) ? size : sizeof(*message);
	int type;

	memset(message, 'x', sizeof(*message));
	memcpy(message, text, received);
	type = message_check(message, received, err);
	assert(type >= -1 && type < MESSAGE_TYPES && type != MESSAGE_FAILED);
	assert(type < 0 || strlen(message->text) <= received);
}
