/* As much of the wire format of Protocol Buffers as CRIU's requests and one of its images need. */
#pragma once

#include "base/text.h"

void protobuf_put_number(struct text *message, unsigned field, uint64_t value);

/* Adds nothing for NULL. */
void protobuf_put_string(struct text *message, unsigned field, const char *value);

void protobuf_put_message(struct text *message, unsigned field, const struct text *inner);

/* A received message, or the string or message that one of its fields holds. */
struct protobuf_bytes {
	const char *data;
	size_t size;
};

/* A field that is absent, of another kind, or behind damage reads as 0, or as no bytes. */
uint64_t protobuf_get_number(struct protobuf_bytes message, unsigned field);
struct protobuf_bytes protobuf_get_bytes(struct protobuf_bytes message, unsigned field);
