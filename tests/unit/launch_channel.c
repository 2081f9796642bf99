#include "test.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "launch/channel.h"

TEST(messages_carry_a_value_text_and_a_descriptor)
{
	char *lengthy = memset(arena_array(arena, 5001, 1), 'x', 5000);
	struct message message;
	AUTO_CLOSE int fd = -1;
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
	assert_succeeds(channel_send(ends[0], MESSAGE_TERMINAL, -7, "name", STDERR_FILENO, err));
	assert_succeeds(channel_send(ends[0], MESSAGE_LOG, 0, lengthy, -1, err));
	assert_succeeds(channel_send(ends[0], MESSAGE_FAILED, EROFS, "100%s", -1, err));

	/* The child's last word must arrive even though it dies with a message unread. */
	assert_succeeds(channel_send(ends[1], MESSAGE_PROCEED, 0, NULL, -1, err));
	close(ends[0]);

	assert_int_equal(channel_receive(ends[1], &message, &fd, err), MESSAGE_TERMINAL);
	assert_int_equal(message.value, -7);
	assert_string_equal(message.text, "name");
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(channel_receive(ends[1], &message, NULL, err), MESSAGE_LOG);
	assert_int_equal(strlen(message.text), sizeof(message.text) - 1);
	assert_fails_with(channel_receive(ends[1], &message, NULL, err), "100%s");
	assert_int_equal(err->code, EROFS);
	assert_int_equal(channel_receive(ends[1], &message, NULL, err), MESSAGE_CLOSED);
	close(ends[1]);
}

TEST(malformed_messages_are_refused)
{
	const size_t header = offsetof(struct message, text);
	struct message message = {.type = MESSAGE_READY};

	assert_int_equal(message_check(&message, header, err), MESSAGE_READY);
	assert_fails_with(message_check(&message, header - 1, err), "malformed");
	assert_fails_with(message_check(&message, sizeof(message), err), "malformed");
	message.type = MESSAGE_TYPES;
	assert_fails_with(message_check(&message, header, err), "malformed");
	message.type = MESSAGE_CLOSED;
	assert_fails_with(message_check(&message, header, err), "malformed");
}

RUN_TESTS(cmocka_unit_test(messages_carry_a_value_text_and_a_descriptor),
	  cmocka_unit_test(malformed_messages_are_refused))
