#include "test.h"

#include "launch/phases.h"

enum { LATER, FIRST };

/* How many of the messages are taken, from a child's birth on. */
#define TAKEN(first, ...)                                                                          \
	count_taken(first, (const enum message_type[]){__VA_ARGS__, MESSAGE_CLOSED}, err)

static int count_taken(bool first, const enum message_type *types, struct error *err)
{
	enum phase phase = PHASE_BIRTH;
	int count = 0;

	while (types[count] != MESSAGE_CLOSED &&
	       phase_accept(&phase, first, types[count], err) == 0)
		count++;
	return count;
}

TEST(a_child_that_keeps_the_order_is_heard)
{
	assert_int_equal(TAKEN(FIRST, MESSAGE_BORN, MESSAGE_WANT_SOURCE, MESSAGE_NOTE, MESSAGE_LOG,
			       MESSAGE_WANT_SOURCE, MESSAGE_TERMINAL, MESSAGE_MOUNTED, MESSAGE_ROOT,
			       MESSAGE_DENIAL_LISTENER, MESSAGE_LOG, MESSAGE_READY),
			 11);
	assert_int_equal(TAKEN(FIRST, MESSAGE_BORN, MESSAGE_MOUNTED, MESSAGE_ROOT, MESSAGE_READY),
			 4);
	assert_int_equal(
		TAKEN(LATER, MESSAGE_BORN, MESSAGE_TERMINAL, MESSAGE_AGENT_LISTENER, MESSAGE_READY),
		4);
}

TEST(nothing_of_the_host_is_served_once_the_mounts_are_made)
{
	static const enum message_type requests[] = {MESSAGE_WANT_SOURCE, MESSAGE_MOUNTED,
						     MESSAGE_TERMINAL, MESSAGE_SPAWNED,
						     MESSAGE_BORN};

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		assert_int_equal(TAKEN(FIRST, MESSAGE_BORN, MESSAGE_MOUNTED, requests[i]), 2);
		assert_int_equal(err->code, EPROTO);
	}
}

TEST(a_later_process_can_ask_for_no_mount_and_no_hook)
{
	assert_int_equal(TAKEN(LATER, MESSAGE_BORN, MESSAGE_WANT_SOURCE), 1);
	assert_int_equal(TAKEN(LATER, MESSAGE_BORN, MESSAGE_MOUNTED), 1);
	assert_int_equal(TAKEN(LATER, MESSAGE_BORN, MESSAGE_ROOT), 1);
	assert_int_equal(TAKEN(LATER, MESSAGE_BORN, MESSAGE_NOTE), 1);
}

TEST(no_phase_can_be_left_out)
{
	assert_int_equal(TAKEN(FIRST, MESSAGE_WANT_SOURCE), 0);
	assert_int_equal(TAKEN(FIRST, MESSAGE_BORN, MESSAGE_READY), 1);
	assert_int_equal(TAKEN(FIRST, MESSAGE_BORN, MESSAGE_MOUNTED, MESSAGE_READY), 2);
}

TEST(a_confined_child_can_only_log_and_become_ready)
{
	for (enum message_type type = 0; type < MESSAGE_TYPES; type++) {
		for (int first = LATER; first <= FIRST; first++) {
			enum phase confined = PHASE_CONFINED;
			enum phase ready = PHASE_READY;

			assert_int_equal(phase_accept(&confined, first, type, err) == 0,
					 type == MESSAGE_LOG || type == MESSAGE_READY);
			assert_int_equal(phase_accept(&ready, first, type, err) == 0,
					 type == MESSAGE_LOG);
		}
	}
}

RUN_TESTS(cmocka_unit_test(a_child_that_keeps_the_order_is_heard),
	  cmocka_unit_test(nothing_of_the_host_is_served_once_the_mounts_are_made),
	  cmocka_unit_test(a_later_process_can_ask_for_no_mount_and_no_hook),
	  cmocka_unit_test(no_phase_can_be_left_out),
	  cmocka_unit_test(a_confined_child_can_only_log_and_become_ready))
