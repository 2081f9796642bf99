/* run_code */
#include "serve/common/base64.h"
#include "serve/inside/inside.h"
#include "serve/interpreter/contexts.h"
#include "serve/mcp/tool_call.h"

#define IMAGES_MAX 16

struct cell {
	struct tool_call *call;
	struct excerpt output, errors;
	struct pairs images; /* each type, with its base64 */
	size_t image_bytes, images_dropped;
	bool begun;
};

static void add_line(struct excerpt *excerpt, const char *line)
{
	const struct text *last = excerpt->tail.length ? &excerpt->tail : &excerpt->head;

	if (last->length && last->data[last->length - 1] != '\n')
		excerpt_add(excerpt, "\n", 1);
	excerpt_add(excerpt, line, strlen(line));
	if (!text_ends_with(line, "\n"))
		excerpt_add(excerpt, "\n", 1);
}

/* It is encoded anew, since clients refuse a whole result for one image that is not plain base64.
 */
static void keep_image(struct cell *cell, const char *type, const char *base64)
{
	AUTO_FREE struct arena arena = {0};
	struct text bytes = {.arena = &arena};
	struct text encoded = {.arena = cell->call->arena};
	struct error ignored;

	if (cell->images.count == IMAGES_MAX || !base64_decode(&bytes, base64, strlen(base64)) ||
	    !bytes.length || cell->image_bytes + bytes.length > TOOL_IMAGE_BYTES_MAX ||
	    tool_claim_image(cell->call, bytes.length, &ignored) < 0) {
		cell->images_dropped++;
		return;
	}
	cell->image_bytes += bytes.length;
	base64_encode(&encoded, bytes.data, bytes.length);
	*list_add(encoded.arena, &cell->images) = (struct pair){type, encoded.data};
}

static void take_result(struct cell *cell, const struct json *result)
{
	const char *png = jsonrpc_string(result, "png");
	const char *jpeg = jsonrpc_string(result, "jpeg");
	const char *text = jsonrpc_string(result, "markdown") ?: jsonrpc_string(result, "text");

	if (png || jpeg)
		keep_image(cell, png ? "image/png" : "image/jpeg", png ?: jpeg);
	else if (text)
		add_line(&cell->output, text);
}

static void take_error(struct cell *cell, const struct json *error)
{
	AUTO_FREE struct arena arena = {0};
	const char *name = jsonrpc_string(error, "name") ?: "Error";
	const char *traceback = jsonrpc_string(error, "traceback") ?: "";

	if (*traceback)
		add_line(&cell->errors, traceback);
	if (!strstr(traceback, name))
		add_line(&cell->errors, arena_printf(&arena, "%s: %s", name,
						     jsonrpc_string(error, "value") ?: ""));
	cell->call->failed = true;
}

static int hear(void *listener, const struct code_event *event, struct error *err)
{
	struct cell *cell = listener;

	(void)err;
	cell->begun |= event->news == CODE_BEGUN;
	if (event->news == CODE_STDOUT || event->news == CODE_STDERR)
		excerpt_add(event->news == CODE_STDOUT ? &cell->output : &cell->errors, event->text,
			    event->size);
	else if (event->news == CODE_RESULT)
		take_result(cell, event->object);
	else if (event->news == CODE_ERROR)
		take_error(cell, event->object);
	return 0;
}

int tool_run_code(struct tool_call *call, struct error *err)
{
	const char *code = jsonrpc_string(call->arguments, "code");
	const uint64_t timeout_ms = tool_timeout_ms(call);
	struct cell cell = {call, excerpt_open(call->arena), excerpt_open(call->arena)};
	const struct code_request request = {.language =
						     jsonrpc_string(call->arguments, "language"),
					     .code = code,
					     .size = strlen(code),
					     .deadline = deadline_after(timeout_ms * NS_PER_MS),
					     .hear = hear,
					     .listener = &cell};
	const int result = context_run(call->tenancy, &request, err);
	struct text text = tool_join_streams(call, &cell.output, &cell.errors);

	if (cell.images_dropped)
		tool_add_note(
			&text,
			arena_printf(call->arena,
				     "%zu of the images could not be returned; save them as files",
				     cell.images_dropped));
	if (result == 0 && !text.length && !cell.images.count)
		tool_add_note(&text, "no output");
	if (text.length)
		tool_put_text(call, &text);
	FOR_EACH(image, &cell.images)
		tool_put_image(call, image->key, image->value);
	if (result < 0 && err->code == ETIMEDOUT && !cell.begun)
		return fail(
			err,
			"[not run: the interpreter was busy for all of %g seconds. If earlier "
			"code is stuck, find the interpreter with run_command and kill -9 it; its "
			"command line has " INSIDE_DIRECTORY
			"/kernel. Variables are then lost, and files stay.]",
			(double)timeout_ms / 1000);
	if (result < 0 && err->code == ETIMEDOUT)
		return fail(err, "[interrupted at its timeout of %g seconds]",
			    (double)timeout_ms / 1000);
	return result;
}
