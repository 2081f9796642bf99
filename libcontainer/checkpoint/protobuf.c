#include "checkpoint/protobuf.h"

enum wire_type { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

enum { TYPE_BITS = 3, GROUP_BITS = 7, MORE_FOLLOWS = 0x80 };

static void put_varint(struct text *message, uint64_t value)
{
	do {
		uint8_t group = value % MORE_FOLLOWS;

		value >>= GROUP_BITS;
		text_add_bytes(message, &(uint8_t){group | (value ? MORE_FOLLOWS : 0)}, 1);
	} while (value);
}

static uint64_t tag_of(unsigned field, enum wire_type type)
{
	return (uint64_t)field << TYPE_BITS | type;
}

void protobuf_put_number(struct text *message, unsigned field, uint64_t value)
{
	put_varint(message, tag_of(field, WIRE_NUMBER));
	put_varint(message, value);
}

static void put_bytes(struct text *message, unsigned field, const char *data, size_t size)
{
	put_varint(message, tag_of(field, WIRE_BYTES));
	put_varint(message, size);
	text_add_bytes(message, data, size);
}

void protobuf_put_string(struct text *message, unsigned field, const char *value)
{
	if (value)
		put_bytes(message, field, value, strlen(value));
}

void protobuf_put_message(struct text *message, unsigned field, const struct text *inner)
{
	put_bytes(message, field, text_string(inner), inner->length);
}

static bool take_varint(struct protobuf_bytes *rest, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; rest->size && shift < 64; shift += GROUP_BITS) {
		uint8_t group = (uint8_t)*rest->data++;

		rest->size--;
		*value |= (uint64_t)(group % MORE_FOLLOWS) << shift;
		if (group < MORE_FOLLOWS)
			return true;
	}
	return false;
}

/* Leaves `rest` behind the field's number or length. CRIU's replies use no other wire type. */
static bool find(struct protobuf_bytes *rest, uint64_t wanted, uint64_t *value)
{
	uint64_t tag;

	while (take_varint(rest, &tag) && take_varint(rest, value)) {
		uint64_t type = tag % (1 << TYPE_BITS);

		if (type != WIRE_NUMBER && (type != WIRE_BYTES || *value > rest->size))
			return false;
		if (tag == wanted)
			return true;
		if (type == WIRE_BYTES)
			*rest = (struct protobuf_bytes){rest->data + *value, rest->size - *value};
	}
	return false;
}

uint64_t protobuf_get_number(struct protobuf_bytes message, unsigned field)
{
	uint64_t value;

	return find(&message, tag_of(field, WIRE_NUMBER), &value) ? value : 0;
}

struct protobuf_bytes protobuf_get_bytes(struct protobuf_bytes message, unsigned field)
{
	uint64_t size;

	if (!find(&message, tag_of(field, WIRE_BYTES), &size))
		return (struct protobuf_bytes){"", 0};
	return (struct protobuf_bytes){message.data, size};
}
