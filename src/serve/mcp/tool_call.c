#include "serve/mcp/tool_call.h"

#include <stdlib.h>

#define DEFAULT_TIMEOUT_SECONDS 60

double tool_number(const struct tool_call *call, const char *name, double fallback)
{
	const struct json *value = json_member(call->arguments, name);

	return value && value->kind == JSON_NUMBER ? strtod(value->text, NULL) : fallback;
}

uint64_t tool_timeout_ms(const struct tool_call *call)
{
	return (uint64_t)(1000 * tool_number(call, "timeout", DEFAULT_TIMEOUT_SECONDS)) ?: 1;
}

int tool_claim_image(struct tool_call *call, size_t size, struct error *err)
{
	return allowance_charge(call->caller->allowance, &call->caller->charge, size, err);
}

void tool_put_text(struct tool_call *call, const struct text *text)
{
	json_open_object(call->content, NULL);
	json_put_string(call->content, "type", "text");
	json_put_bytes(call->content, "text", text_string(text), text->length);
	json_close_object(call->content);
}

void tool_put_image(struct tool_call *call, const char *type, const char *base64)
{
	json_open_object(call->content, NULL);
	json_put_string(call->content, "type", "image");
	json_put_string(call->content, "mimeType", type);
	json_put_string(call->content, "data", base64);
	json_close_object(call->content);
}

struct text tool_join_streams(struct tool_call *call, const struct excerpt *output,
			      const struct excerpt *errors)
{
	struct text text = {.arena = call->arena};

	excerpt_write(output, &text);
	if (errors->size)
		tool_add_note(&text, "stderr");
	excerpt_write(errors, &text);
	return text;
}

void tool_add_note(struct text *text, const char *note)
{
	const bool in_line = text->length && text->data[text->length - 1] != '\n';

	text_printf(text, "%s[%s]\n", in_line ? "\n" : "", note);
}
