/*
 * A message of MCP's, from its bytes to its answer or its tool's arguments. Each answer is one line
 * of JSON. The same bytes are then a program's output, of which an excerpt is bounded.
 */
#include "serve/mcp/catalog.h"
#include "serve/mcp/excerpt.h"
#include "serve/mcp/methods.h"
#include "target.h"

static void assert_message(struct arena *arena, struct text message)
{
	struct json *root;
	struct error err;
	int result = json_parse_own(arena, message.data, message.length, &root, &err);

	assert(result == 0 && !strpbrk(message.data, "\r\n"));
}

static int try_message(struct arena *arena, const char *text, size_t size,
		       struct jsonrpc_request *request, struct error *err)
{
	const struct json *schema;
	const struct json *arguments;
	struct jsonrpc_headers headers;
	struct text response;

	if (jsonrpc_parse(arena, text, size, request, err) < 0)
		return -1;
	if (!request->id) {
		jsonrpc_cancelled_id(arena, request);
		return 0;
	}
	headers = (struct jsonrpc_headers){request->version, request->method,
					   jsonrpc_string(request->params, "header")
						   ?: request->name};
	if (jsonrpc_check(request, &headers, err) < 0)
		return -1;
	response = jsonrpc_progress(arena, request, 1);
	if (response.length)
		assert_message(arena, response);
	schema = catalog_schema(catalog_load(arena), request->name);
	arguments = json_member(request->params, "arguments");
	if (schema && arguments && arguments->kind == JSON_OBJECT)
		return catalog_check(schema, arguments, err);
	if (methods_answer(arena, request, &response, err) < 0)
		return -1;
	assert_message(arena, response);
	return 0;
}

FUZZ_TARGET
{
	struct excerpt excerpt = excerpt_open(arena);
	struct text out = {.arena = arena};
	struct jsonrpc_request request;

	if (try_message(arena, text, size, &request, err) < 0)
		assert_message(arena, jsonrpc_failure(arena, &request, err));
	for (size_t i = 0; i < size % 64; i++)
		excerpt_add(&excerpt, text, size);
	excerpt_write(&excerpt, &out);
	assert(out.length == excerpt.size || excerpt.size > 2 * EXCERPT_HALF);
	assert(out.length < 2 * EXCERPT_HALF + 100);
}
