#include "serve/core/link.h"

#include "base/fd.h"
#include "serve/common/fields.h"

/* A fiber whose peer is always ready must still let the others run. */
#define LONGEST_STREAK 8

static int check_cancelled(const struct link *link, struct error *err)
{
	if (link->steadfast || !fiber_is_cancelled())
		return 0;
	return fail_code(err, ECANCELED, "the client has gone");
}

static bool await(struct link *link, short events, uint64_t deadline)
{
	link->streak = 0;
	return fiber_await(&(struct pollfd){link->socket, events}, 1, deadline);
}

static void take_turns(struct link *link)
{
	if (++link->streak < LONGEST_STREAK)
		return;
	link->streak = 0;
	fiber_yield();
}

int link_send(struct link *link, uint32_t type, uint32_t value, const void *data, size_t size,
	      struct error *err)
{
	take_turns(link);
	while (check_cancelled(link, err) == 0) {
		if (parcel_send(link->socket, type, value, data, size, -1) == 0)
			return 0;
		if (errno != EAGAIN)
			return fail_code(err, EPIPE, "the process that served this has ended");
		await(link, POLLOUT, NO_DEADLINE);
	}
	return -1;
}

int link_receive(struct link *link, uint64_t deadline, struct error *err)
{
	const struct parcel *parcel = link->parcel;
	int received;

	fd_close(&link->fd);
	take_turns(link);
	for (;;) {
		if (check_cancelled(link, err) < 0)
			return -1;
		received = parcel_receive(link->socket, link->parcel, &link->fd);
		if (received >= 0 || errno != EAGAIN)
			break;
		if (clock_now() >= deadline)
			return 0;
		await(link, POLLIN, deadline);
	}
	if (received < 0)
		return fail_errno(err, "hear from the root side");
	if (!received)
		return fail_code(err, EPIPE, "the process that served this has ended");
	if (parcel->type == PARCEL_FAILED)
		return fail_code(err, (int)parcel->value, "%s", parcel->data);
	return 1;
}

static int take_clerk(struct usher_line *usher, struct parcel *parcel, struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&usher->lock);
	struct link line = {usher->socket, true, parcel, -1};
	int received;

	if (!usher->asked && link_send(&line, PARCEL_CLERK, 0, NULL, 0, err) < 0)
		return -1;
	received = link_receive(&line, NO_DEADLINE, err);
	usher->asked =
		received > 0 && parcel_send(usher->socket, PARCEL_CLERK, 0, NULL, 0, -1) == 0;
	return received < 0 ? -1 : line.fd;
}

int link_open(struct link *link, struct usher_line *usher, struct error *err)
{
	link->socket = link->fd = -1;
	link->parcel = arena_new(&link->arena, struct parcel);
	link->socket = take_clerk(usher, link->parcel, err);
	if (link->socket < 0)
		return -1;
	return fd_set_nonblocking(link->socket) < 0 ? fail_errno(err, "use a clerk's socket") : 0;
}

void link_close(struct link *link)
{
	if (!link->parcel)
		return;
	fd_close(&link->socket);
	fd_close(&link->fd);
	arena_free(&link->arena);
	link->parcel = NULL;
}

int link_ask(struct link *link, uint32_t type, const struct text *fields, struct error *err)
{
	const char *rest = text_string(fields);
	size_t size = fields->length;

	if (size > PARCEL_MESSAGE_BYTES)
		return fail_code(err, E2BIG,
				 "the command and its environment take more than 1 MiB");
	for (; size > PARCEL_BYTES; rest += PARCEL_BYTES, size -= PARCEL_BYTES)
		if (link_send(link, PARCEL_MORE, 0, rest, PARCEL_BYTES, err) < 0)
			return -1;
	return link_send(link, type, 0, rest, size, err);
}

int link_hear(struct link *link, struct arena *arena, struct pairs *fields, struct error *err)
{
	struct text data = {.arena = arena};

	do {
		if (link_receive(link, NO_DEADLINE, err) < 0)
			return -1;
		text_add_bytes(&data, link->parcel->data, link->parcel->size);
	} while (link->parcel->type == PARCEL_MORE);
	if (fields_parse(arena, data.data, data.length, fields, err) < 0)
		return -1;
	return link->parcel->type == PARCEL_ITEM;
}

int link_call(struct usher_line *usher, uint32_t type, const struct text *request,
	      struct pairs *reply, struct error *err)
{
	AUTO_LINK struct link link = {.steadfast = true};
	struct pairs unwanted;

	if (link_open(&link, usher, err) < 0 || link_ask(&link, type, request, err) < 0)
		return -1;
	return link_hear(&link, request->arena, reply ?: &unwanted, err);
}
