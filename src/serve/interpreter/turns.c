#include "serve/interpreter/turns.h"

#include "base/text.h"

/* All queues in one list, which is no longer than there are requests. */
static TAILQ_HEAD(, turn) waiting = TAILQ_HEAD_INITIALIZER(waiting);

static struct turn *first_in_queue_of(const struct turn *turn)
{
	struct turn *other = TAILQ_FIRST(&waiting);

	while (other && (other->scope != turn->scope || !text_equal(other->name, turn->name)))
		other = TAILQ_NEXT(other, link);
	return other;
}

void turn_ask(struct turn *turn, const void *scope, const char *name, bool urgent)
{
	struct turn *first;

	*turn = (struct turn){.fiber = fiber_self(), .scope = scope, .name = name};
	first = urgent ? first_in_queue_of(turn) : NULL;
	if (first)
		TAILQ_INSERT_AFTER(&waiting, first, turn, link);
	else
		TAILQ_INSERT_TAIL(&waiting, turn, link);
}

int turn_await(struct turn *turn, uint64_t deadline, struct error *err)
{
	while (first_in_queue_of(turn) != turn) {
		if (fiber_is_cancelled())
			return fail_code(err, ECANCELED, "the client has gone");
		if (clock_now() >= deadline)
			return 0;
		fiber_await(NULL, 0, deadline);
	}
	return 1;
}

void turn_leave(struct turn *turn)
{
	struct turn *next;

	if (!turn->fiber)
		return;
	TAILQ_REMOVE(&waiting, turn, link);
	turn->fiber = NULL;
	next = first_in_queue_of(turn);
	if (next)
		fiber_wake(next->fiber);
}
