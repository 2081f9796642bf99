#include "launch/phases.h"

#include "base/list.h"

enum { FIRST = 1, LATER = 2, ANY = FIRST | LATER };

static const struct {
	enum phase from;
	enum message_type type;
	int processes;
	enum phase to;
} turns[] = {
	{PHASE_JOINING, MESSAGE_SPAWNED, ANY, PHASE_BIRTH},
	{PHASE_BIRTH, MESSAGE_BORN, FIRST, PHASE_MOUNTING},
	{PHASE_BIRTH, MESSAGE_BORN, LATER, PHASE_ENTERING},

	{PHASE_MOUNTING, MESSAGE_WANT_SOURCE, FIRST, PHASE_MOUNTING},
	{PHASE_MOUNTING, MESSAGE_HAND_OVER, FIRST, PHASE_MOUNTING},
	{PHASE_MOUNTING, MESSAGE_NOTE, FIRST, PHASE_MOUNTING},
	{PHASE_MOUNTING, MESSAGE_TERMINAL, FIRST, PHASE_MOUNTING},
	{PHASE_MOUNTING, MESSAGE_MOUNTED, FIRST, PHASE_MOUNTED},

	{PHASE_MOUNTED, MESSAGE_NOTE, FIRST, PHASE_MOUNTED},
	{PHASE_MOUNTED, MESSAGE_NETWORK, FIRST, PHASE_MOUNTED},
	{PHASE_MOUNTED, MESSAGE_ROOT, FIRST, PHASE_ENTERING},

	{PHASE_ENTERING, MESSAGE_TERMINAL, LATER, PHASE_ENTERING},
	{PHASE_ENTERING, MESSAGE_AGENT_LISTENER, ANY, PHASE_CONFINED},
	{PHASE_ENTERING, MESSAGE_DENIAL_LISTENER, ANY, PHASE_CONFINED},
	{PHASE_ENTERING, MESSAGE_READY, ANY, PHASE_READY},

	{PHASE_CONFINED, MESSAGE_READY, ANY, PHASE_READY},
};

int phase_accept(enum phase *phase, bool first_process, enum message_type type, struct error *err)
{
	if (type == MESSAGE_LOG)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(turns); i++) {
		if (turns[i].from == *phase && turns[i].type == type &&
		    (turns[i].processes & (first_process ? FIRST : LATER))) {
			*phase = turns[i].to;
			return 0;
		}
	}
	return fail_code(err, EPROTO, "the container sent message %d out of turn, in phase %d",
			 type, *phase);
}
