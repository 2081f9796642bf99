/* read_file, write_file and list_files */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/number.h"
#include "serve/common/base64.h"
#include "serve/mcp/tool_call.h"

#define TEXT_BYTES_MAX (48 * KIB)
#define FIRST_BYTES (TEXT_BYTES_MAX + 4) /* so that the last character is whole */

/* NULL for any other file. */
static const char *image_type(const struct text *bytes)
{
	static const struct {
		size_t offset;
		const char *magic, *type;
	} formats[] = {
		{0, "\x89PNG\r\n", "image/png"}, {0, "\xff\xd8\xff", "image/jpeg"},
		{0, "GIF87a", "image/gif"},	 {0, "GIF89a", "image/gif"},
		{8, "WEBPVP8", "image/webp"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (bytes->length > formats[i].offset &&
		    text_after(bytes->data + formats[i].offset, formats[i].magic))
			return formats[i].type;
	return NULL;
}

/* Drops `skip` bytes, and then reads until `bytes` holds more than `limit`, or all. */
static int read_past(struct transfer *transfer, uint64_t skip, size_t limit, struct text *bytes,
		     struct error *err)
{
	while (bytes->length <= limit) {
		const char *data;
		const ssize_t got = transfer_read(transfer, &data, err);
		size_t skipped;

		if (got <= 0)
			return (int)got;
		skipped = (size_t)MIN(skip, (uint64_t)got);
		skip -= skipped;
		text_add_bytes(bytes, data + skipped, (size_t)got - skipped);
	}
	return 0;
}

static int give_image(struct tool_call *call, struct transfer *transfer, struct text *bytes,
		      struct error *err)
{
	struct text encoded = {.arena = call->arena};

	if (tool_claim_image(call, (size_t)MIN(transfer->entry.size, TOOL_IMAGE_BYTES_MAX), err) <
		    0 ||
	    (bytes->length > FIRST_BYTES &&
	     read_past(transfer, 0, TOOL_IMAGE_BYTES_MAX, bytes, err) < 0))
		return -1;
	if (bytes->length > TOOL_IMAGE_BYTES_MAX)
		return fail(err, "the image is larger than %s; scale it down first",
			    format_size(call->arena, TOOL_IMAGE_BYTES_MAX));
	base64_encode(&encoded, bytes->data, bytes->length);
	tool_put_image(call, image_type(bytes), encoded.data);
	return 0;
}

/* Notes come apart from the text, so that they are not written back with it. */
static int give_text(struct tool_call *call, struct text *bytes, uint64_t offset, struct error *err)
{
	struct text notes = {.arena = call->arena};
	bool is_utf8 = true;
	size_t end = 0;

	while (end < MIN(bytes->length, TEXT_BYTES_MAX)) {
		const size_t length = utf8_character_length(bytes->data + end, bytes->length - end);

		if (!bytes->data[end])
			return fail(
				err,
				"this is neither text nor an image; look at it with run_command");
		is_utf8 &= length > 0;
		end += length ?: 1;
	}
	if (!is_utf8)
		tool_add_note(&notes, "bytes that are not UTF-8 are shown as U+FFFD");
	if (end < bytes->length)
		tool_add_note(&notes, arena_printf(call->arena,
						   "the text was cut; read on with offset %" PRIu64,
						   offset + end));
	bytes->length = end;
	if (end)
		tool_put_text(call, bytes);
	else
		tool_add_note(&notes,
			      offset ? "the file ends before that offset" : "the file is empty");
	if (notes.length)
		tool_put_text(call, &notes);
	return 0;
}

int tool_read_file(struct tool_call *call, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	const uint64_t offset = (uint64_t)tool_number(call, "offset", 0);
	struct text bytes = {.arena = call->arena};

	if (files_read(&transfer, (struct file_access){call->tenancy},
		       jsonrpc_string(call->arguments, "path"), err) < 0 ||
	    read_past(&transfer, offset, FIRST_BYTES, &bytes, err) < 0)
		return -1;
	return !offset && image_type(&bytes) ? give_image(call, &transfer, &bytes, err)
					     : give_text(call, &bytes, offset, err);
}

int tool_write_file(struct tool_call *call, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	const struct json *content = json_member(call->arguments, "content");
	struct text bytes = {.arena = call->arena};
	struct text text = {.arena = call->arena};

	if (!text_equal(jsonrpc_string(call->arguments, "encoding"), "base64"))
		text_add_bytes(&bytes, content->text, content->length);
	else if (!base64_decode(&bytes, content->text, content->length))
		return fail(err, "the content is not base64");
	if (files_write(&transfer, (struct file_access){call->tenancy},
			jsonrpc_string(call->arguments, "path"), NULL, err) < 0 ||
	    transfer_write(&transfer, text_string(&bytes), bytes.length, err) < 0 ||
	    transfer_finish(&transfer, err) < 0)
		return -1;
	text_printf(&text, "Wrote %zu bytes to %s", bytes.length, transfer.entry.path);
	tool_put_text(call, &text);
	return 0;
}

/* A name may hold a line break. */
static void add_entry(struct text *text, const struct file_entry *entry, const char *top)
{
	AUTO_FREE struct arena arena = {0};
	const char *below = text_after(entry->path, top) ?: entry->path;

	text_add(text, text_printable(&arena, below + (*below == '/')));
	if (S_ISDIR(entry->mode))
		text_add(text, "/");
	else if (entry->target)
		text_printf(text, " -> %s", text_printable(&arena, entry->target));
	else
		text_printf(text, "\t%" PRIu64, entry->size);
	text_add(text, "\n");
}

int tool_list_files(struct tool_call *call, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	struct text text = {.arena = call->arena};
	const char *top;
	int more;

	if (files_list(&transfer, (struct file_access){call->tenancy},
		       jsonrpc_string(call->arguments, "path") ?: "~",
		       (uint32_t)tool_number(call, "depth", 1), err) < 0)
		return -1;
	top = arena_strdup(call->arena, transfer.entry.path);
	while ((more = transfer_next(&transfer, NO_DEADLINE, err)) > 0 &&
	       text.length < TEXT_BYTES_MAX)
		add_entry(&text, &transfer.entry, top);
	if (more < 0)
		return -1;
	if (more || !text.length)
		tool_add_note(&text,
			      more ? "the list was cut; ask for less depth, or a directory below"
				   : arena_printf(call->arena, "%s is empty", top));
	tool_put_text(call, &text);
	return 0;
}
