/*
 * What an upload passes: gzip, a form's parts, and Connect's frames. However the bytes are cut
 * into pieces on their way, what is read must be the same.
 */
#include <sys/param.h>

#include "base/number.h"
#include "serve/e2b/frames.h"
#include "serve/e2b/gunzip.h"
#include "serve/e2b/multipart.h"
#include "target.h"

struct pieces {
	const char *data;
	size_t size, most;
};

static ssize_t read_piece(void *context, void *buffer, size_t room, struct error *err)
{
	struct pieces *pieces = context;
	size_t size = MIN(MIN(room, pieces->most), pieces->size);

	(void)err;
	memcpy(buffer, pieces->data, size);
	pieces->data += size;
	pieces->size -= size;
	return (ssize_t)size;
}

/* What comes before an error may differ, and is thrown away, as an upload is. */
static bool drain(struct source source, struct text *out, struct error *err)
{
	size_t before = out->length;
	char piece[100];
	ssize_t size;

	while ((size = source.read(source.context, piece, sizeof(piece), err)) > 0)
		text_add_bytes(out, piece, (size_t)size);
	out->length = size < 0 ? before : out->length;
	return size == 0;
}

static void read_form(const char *type, struct pieces pieces, struct text *out, struct error *err)
{
	struct multipart_names names;
	struct multipart form;

	if (multipart_open(&form, (struct source){read_piece, &pieces}, type, err) < 0)
		return;
	while (multipart_next(&form, out->arena, &names, err) > 0) {
		text_printf(out, "[%s %s]", names.field ?: "-", names.file ?: "-");
		if (!drain(multipart_contents(&form), out, err))
			return;
	}
}

static void read_frames(struct pieces pieces, struct text *out, struct error *err)
{
	struct text whole = {.data = (char *)pieces.data, .length = pieces.size};
	struct text message;

	if (frame_unwrap(&whole, &message, err) == 0)
		text_add_bytes(out, message.data, message.length);
	while (frame_read((struct source){read_piece, &pieces}, MIB, out, err) > 0)
		text_add(out, "|");
}

static void read_gzip(struct pieces pieces, struct text *out, struct error *err)
{
	AUTO_GUNZIP struct gunzip gunzip = {0};

	assert(gunzip_library_load(err) == 0);
	drain(gunzip_open(&gunzip, (struct source){read_piece, &pieces}), out, err);
}

/* The input is a Content-Type, a line break, and a body. */
FUZZ_TARGET
{
	size_t skipped = MIN(strcspn(text, "\n") + 1, size);
	const char *type = arena_copy(arena, text, strcspn(text, "\n"));
	struct text read[2] = {{arena}, {arena}};

	for (size_t i = 0; i < ARRAY_SIZE(read); i++) {
		struct pieces pieces = {text + skipped, size - skipped, i ? size % 7 + 1 : size};

		read_form(type, pieces, &read[i], err);
		read_frames(pieces, &read[i], err);
		read_gzip(pieces, &read[i], err);
	}
	assert(read[0].length == read[1].length);
	assert(memcmp(text_string(&read[0]), text_string(&read[1]), read[0].length) == 0);
}
