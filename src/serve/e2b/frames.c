#include "serve/e2b/frames.h"

#include <endian.h>
#include <sys/param.h>

#include "base/number.h"

static int fail_short(struct error *err)
{
	return fail(err, "a frame is cut short");
}

static int read_head(const char head[FRAME_HEAD_BYTES], size_t *size, struct error *err)
{
	uint32_t big_endian;

	memcpy(&big_endian, head + 1, sizeof(big_endian));
	*size = be32toh(big_endian);
	return head[0] ? fail(err, "a request's frame has flags, as a compressed one does") : 0;
}

/* Memory is taken as the bytes come, and not as the head promises. Returns how many did not come.
 */
static ssize_t gather(struct source source, size_t size, struct text *out, struct error *err)
{
	while (size) {
		size_t room = MIN(size, 64 * KIB);
		ssize_t got = source.read(source.context, text_reserve(out, room), room, err);

		if (got <= 0)
			return got < 0 ? -1 : (ssize_t)size;
		out->length += (size_t)got;
		out->data[out->length] = '\0';
		size -= (size_t)got;
	}
	return 0;
}

int frame_read(struct source source, size_t most, struct text *out, struct error *err)
{
	struct text head = {.arena = out->arena};
	ssize_t missing = gather(source, FRAME_HEAD_BYTES, &head, err);
	size_t size;

	if (missing == FRAME_HEAD_BYTES)
		return 0;
	if (missing)
		return missing < 0 ? -1 : fail_short(err);
	if (read_head(head.data, &size, err) < 0)
		return -1;
	if (size > most)
		return fail_code(err, EFBIG, "a message is larger than the limit of %s",
				 format_size(out->arena, most));
	missing = gather(source, size, out, err);
	return !missing ? 1 : missing < 0 ? -1 : fail_short(err);
}

int frame_unwrap(const struct text *body, struct text *message, struct error *err)
{
	size_t size;

	if (body->length < FRAME_HEAD_BYTES)
		return fail_short(err);
	if (read_head(body->data, &size, err) < 0)
		return -1;
	if (size != body->length - FRAME_HEAD_BYTES)
		return fail(err, "expected exactly one frame");
	*message = (struct text){.data = body->data + FRAME_HEAD_BYTES, .length = size};
	return 0;
}

void frame_seal(struct text *frame, uint8_t flags)
{
	uint32_t size = htobe32((uint32_t)(frame->length - FRAME_HEAD_BYTES));

	frame->data[0] = (char)flags;
	memcpy(frame->data + 1, &size, sizeof(size));
}
