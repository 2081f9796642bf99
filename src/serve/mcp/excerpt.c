#include "serve/mcp/excerpt.h"

#include <inttypes.h>
#include <sys/param.h>

#define CHARACTER_BYTES_MAX 4

struct excerpt excerpt_open(struct arena *arena)
{
	return (struct excerpt){.head.arena = arena, .tail.arena = arena};
}

void excerpt_add(struct excerpt *excerpt, const char *data, size_t size)
{
	const size_t to_head = MIN(size, EXCERPT_HALF - excerpt->head.length);
	const size_t to_tail = MIN(size - to_head, EXCERPT_HALF);
	const size_t kept = MIN(excerpt->tail.length, EXCERPT_HALF - to_tail);
	struct text *tail = &excerpt->tail;

	excerpt->size += size;
	text_add_bytes(&excerpt->head, data, to_head);
	if (kept < tail->length)
		memmove(tail->data, tail->data + tail->length - kept, kept);
	tail->length = kept;
	text_add_bytes(tail, data + size - to_tail, to_tail);
}

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

void excerpt_write(const struct excerpt *excerpt, struct text *out)
{
	const struct text *head = &excerpt->head;
	const struct text *tail = &excerpt->tail;
	size_t end = head->length;
	size_t start = 0;

	if (excerpt->size > head->length + tail->length) {
		do
			end--;
		while (head->length - end < CHARACTER_BYTES_MAX &&
		       continues_character(head->data[end]));
		while (start < CHARACTER_BYTES_MAX && continues_character(tail->data[start]))
			start++;
	}
	text_add_bytes(out, head->data, end);
	if (end < head->length)
		text_printf(out, "\n[... %" PRIu64 " of %" PRIu64 " bytes were cut here ...]\n",
			    excerpt->size - end - (tail->length - start), excerpt->size);
	text_add_bytes(out, text_string(tail) + start, tail->length - start);
}
