#include "serve/mcp/outline.h"

static void follow(struct outline *outline, char byte)
{
	if (outline->escaped)
		outline->escaped = false;
	else if (byte == '"')
		outline->in_string = !outline->in_string;
	else if (outline->in_string)
		outline->escaped = byte == '\\';
	else if (byte == '{' || byte == '[')
		outline->depth++;
	else if ((byte == '}' || byte == ']') && outline->depth)
		outline->depth--;
}

void outline_add(struct outline *outline, const char *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const size_t before = outline->depth;

		follow(outline, data[i]);
		if ((before <= 1 || outline->depth <= 1) && outline->length < OUTLINE_BYTES)
			outline->bytes[outline->length++] = data[i];
	}
}
