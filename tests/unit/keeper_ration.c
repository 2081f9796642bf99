#include "test.h"

#include "keeper/ration.h"

#define CALL (10 * 1000) /* nanoseconds of CPU time for one answer */

/* Answers as fast as it may from *now on, and returns the CPU time that it took. */
static uint64_t flood(struct ration *ration, uint64_t *now, uint64_t duration)
{
	uint64_t before = ration->cpu_time;

	for (uint64_t end = *now + duration; *now < end;)
		*now = ration_charge(ration, ration->cpu_time + CALL, *now + CALL);
	return ration->cpu_time - before;
}

TEST(a_burst_is_not_held_up)
{
	struct ration ration = {0};
	uint64_t now = 1;

	assert_int_equal(flood(&ration, &now, RATION_BURST), RATION_BURST);
}

TEST(a_flood_gets_a_twentieth_of_the_time)
{
	struct ration ration = {0};
	uint64_t now = 1;

	flood(&ration, &now, NS_PER_SECOND);
	assert_in_range(flood(&ration, &now, 10 * NS_PER_SECOND), 499 * NS_PER_MS, 501 * NS_PER_MS);
}

TEST(a_long_rest_earns_one_burst_and_no_more)
{
	struct ration ration = {0};
	uint64_t now = 1;

	flood(&ration, &now, NS_PER_SECOND);
	now += 3600 * NS_PER_SECOND;
	assert_in_range(flood(&ration, &now, NS_PER_SECOND), 249 * NS_PER_MS, 251 * NS_PER_MS);
}

RUN_TESTS(cmocka_unit_test(a_burst_is_not_held_up),
	  cmocka_unit_test(a_flood_gets_a_twentieth_of_the_time),
	  cmocka_unit_test(a_long_rest_earns_one_burst_and_no_more))
