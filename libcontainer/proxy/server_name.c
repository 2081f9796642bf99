#include "proxy/server_name.h"

enum { RECORD_FIRST_TYPE = 20, RECORD_HANDSHAKE = 22, RECORD_LAST_TYPE = 24 };
enum { RECORD_HEADER_SIZE = 5, MAJOR_VERSION = 3, CLIENT_HELLO = 1, RANDOM_SIZE = 32 };
enum { EXTENSION_SERVER_NAME = 0, NAME_OF_HOST = 0 };

/* Bytes still to be read. Once a read has gone past the end, all later ones give nothing. */
struct cursor {
	const uint8_t *data;
	size_t size;
	bool overrun;
};

static struct cursor take(struct cursor *from, size_t size)
{
	const struct cursor part = {from->data, size};

	if (from->overrun || size > from->size) {
		*from = (struct cursor){.overrun = true};
		return *from;
	}
	from->data += size;
	from->size -= size;
	return part;
}

static size_t take_number(struct cursor *from, size_t width)
{
	const struct cursor bytes = take(from, width);
	size_t number = 0;

	for (size_t i = 0; i < bytes.size; i++)
		number = number << 8 | bytes.data[i];
	return number;
}

/* Bytes that follow their own length. */
static struct cursor take_vector(struct cursor *from, size_t length_width)
{
	return take(from, take_number(from, length_width));
}

/* The only name of the only such extension; overrun otherwise, as servers might choose another. */
static struct cursor find_name(struct cursor hello)
{
	const struct cursor none = {.overrun = true};
	struct cursor extensions;
	struct cursor names = none;
	struct cursor name;
	unsigned found = 0;

	take(&hello, 2 + RANDOM_SIZE); /* the version, and the random */
	take_vector(&hello, 1);	       /* the session */
	take_vector(&hello, 2);	       /* cipher suites */
	take_vector(&hello, 1);	       /* compression methods */
	extensions = take_vector(&hello, 2);
	while (extensions.size) {
		const size_t type = take_number(&extensions, 2);
		struct cursor content = take_vector(&extensions, 2);

		if (type == EXTENSION_SERVER_NAME && !found++)
			names = take_vector(&content, 2);
	}
	if (extensions.overrun || found != 1 || take_number(&names, 1) != NAME_OF_HOST)
		return none;
	name = take_vector(&names, 2);
	return names.size ? none : name;
}

static enum greeting judge_hello(struct arena *arena, struct cursor hello, const char **name)
{
	const struct cursor found = find_name(hello);
	struct host_rule parsed;

	if (!found.size || memchr(found.data, '\0', found.size) ||
	    memchr(found.data, ':', found.size) ||
	    !host_parse_target(arena, arena_copy(arena, found.data, found.size), 1, &parsed) ||
	    !parsed.name)
		return GREETING_NAMELESS;
	*name = parsed.name;
	return GREETING_NAMED;
}

/* A message may be cut into records anywhere. */
static enum greeting read_records(struct arena *arena, struct cursor records, const char **name)
{
	AUTO_FREE struct arena scratch = {0};
	struct text joined = {.arena = &scratch};

	while (records.size) {
		struct cursor fragment;
		struct cursor message;
		struct cursor hello;

		if (take_number(&records, 1) != RECORD_HANDSHAKE)
			return GREETING_NAMELESS;
		take(&records, 2);
		fragment = take_vector(&records, 2);
		if (fragment.overrun)
			break;
		text_add_bytes(&joined, fragment.data, fragment.size);
		message = (struct cursor){(const uint8_t *)joined.data, joined.length};
		if (!fragment.size || take_number(&message, 1) != CLIENT_HELLO)
			return GREETING_NAMELESS;
		hello = take_vector(&message, 3);
		if (!hello.overrun)
			return judge_hello(arena, hello, name);
	}
	return GREETING_INCOMPLETE;
}

/* Some servers pass over an alert before the hello, and some over the first record's version. */
enum greeting server_name_find(struct arena *arena, const uint8_t *data, size_t size,
			       const char **name)
{
	if (size && (data[0] < RECORD_FIRST_TYPE || data[0] > RECORD_LAST_TYPE))
		return GREETING_NOT_TLS;
	if (size <= RECORD_HEADER_SIZE)
		return GREETING_INCOMPLETE;
	if (data[1] != MAJOR_VERSION &&
	    (data[0] != RECORD_HANDSHAKE || data[RECORD_HEADER_SIZE] != CLIENT_HELLO))
		return GREETING_NOT_TLS;
	return read_records(arena, (struct cursor){data, size}, name);
}
