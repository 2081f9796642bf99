#include "proxy/pump.h"

#include <sys/param.h>

#include "proxy/tcp.h"

/* A socket, and the flows from and to it. */
struct side {
	int socket;
	struct flow *from, *to;
	bool hung_up; /* poll() would return at once, whatever it was asked */
};

struct pump {
	struct proxy_call *call;
	struct side sides[2];
	bool broken; /* bytes were lost, so both peers get a reset */
};

struct flow flow_open(struct arena *arena)
{
	struct flow flow = {.bytes.arena = arena, .quota = FLOW_UNLIMITED};

	text_reserve(&flow.bytes, FLOW_BYTES);
	return flow;
}

void flow_consume(struct flow *flow, size_t size)
{
	flow->bytes.length -= size;
	memmove(flow->bytes.data, flow->bytes.data + size, flow->bytes.length);
}

/* Returns false where the flow is refused. */
static bool clear_bytes(struct proxy_call *call, struct flow *flow)
{
	size_t allowed;

	if (flow->screen) {
		const enum screening verdict = flow->screen(call, flow);

		if (verdict != SCREEN_PASS)
			return verdict == SCREEN_MORE &&
			       flow->bytes.length - flow->cleared < FLOW_BYTES;
		flow->screen = NULL;
	}
	allowed = (size_t)MIN(flow->bytes.length - flow->cleared, flow->quota);
	if (flow->quota != FLOW_UNLIMITED)
		flow->quota -= allowed;
	flow->cleared += allowed;
	flow->bytes.length = flow->cleared;
	return true;
}

static bool wants_input(const struct flow *flow)
{
	return !flow->drained && !flow->finished && flow->bytes.length < FLOW_BYTES;
}

/* Returns false where the flow is refused. */
static bool take_in(struct pump *pump, const struct side *side)
{
	const ssize_t got = tcp_receive(side->socket, &side->from->bytes, FLOW_BYTES);

	if (got > 0)
		return clear_bytes(pump->call, side->from);
	if (got == 0 || errno != EAGAIN) {
		side->from->drained = true;
		pump->broken |= got < 0;
		side->to->finished |= got < 0;
	}
	return true;
}

static void give_out(struct pump *pump, const struct side *side)
{
	struct flow *flow = side->to;

	if (flow->cleared && !flow->finished) {
		const ssize_t sent =
			send(side->socket, flow->bytes.data, flow->cleared, MSG_NOSIGNAL);

		if (sent > 0) {
			flow_consume(flow, (size_t)sent);
			flow->cleared -= (size_t)sent;
		} else if (errno != EAGAIN) {
			flow->finished = pump->broken = true;
		}
	}
	if (flow->drained && !flow->cleared && !flow->finished) {
		flow->finished = true;
		if (!pump->broken)
			shutdown(side->socket, SHUT_WR);
	}
}

static struct pollfd side_wants(const struct side *side)
{
	const short events = (short)((wants_input(side->from) ? POLLIN : 0) |
				     (side->to->cleared && !side->to->finished ? POLLOUT : 0));

	return (struct pollfd){.fd = events || !side->hung_up ? side->socket : -1,
			       .events = events};
}

/* Returns false where the call must end at once. */
static bool await_input(struct pump *pump)
{
	struct pollfd events[] = {side_wants(&pump->sides[0]), side_wants(&pump->sides[1])};

	if (poll_until(events, ARRAY_SIZE(events), NO_DEADLINE) < 0)
		return false;
	switchboard_pace(pump->call->board);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct side *side = &pump->sides[i];

		side->hung_up |= (events[i].revents & (POLLHUP | POLLERR)) != 0;
		if (events[i].revents & POLLERR)
			side->to->finished = pump->broken = true;
		if (events[i].revents && wants_input(side->from) && !take_in(pump, side))
			return false;
	}
	return true;
}

void pump_run(struct proxy_call *call, struct flow *forth, struct flow *back)
{
	struct pump pump = {call, {{call->caller, forth, back}, {call->callee, back, forth}}};
	bool going = clear_bytes(call, forth);

	while (going && !call->ended) {
		give_out(&pump, &pump.sides[0]);
		give_out(&pump, &pump.sides[1]);
		if (forth->finished && back->finished)
			break;
		going = await_input(&pump);
	}
	if (pump.broken || !going || call->ended) {
		tcp_abort_on_close(call->caller);
		tcp_abort_on_close(call->callee);
	}
}
