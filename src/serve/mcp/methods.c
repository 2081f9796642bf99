#include "serve/mcp/methods.h"

#include "serve/mcp/catalog.h"

/* The tools change only with the program. */
#define FRESH_MS 3600000

static void put_offer(struct json_writer *out, const struct json *catalog)
{
	json_put_raw(out, "capabilities", "{\"tools\":{}}");
	json_put_string(out, "instructions", jsonrpc_string(catalog, "instructions"));
}

static void put_freshness(struct json_writer *out)
{
	json_put_u64(out, "ttlMs", FRESH_MS);
	json_put_string(out, "cacheScope", "public");
}

int methods_answer(struct arena *arena, const struct jsonrpc_request *request,
		   struct text *response, struct error *err)
{
	const struct json *catalog = catalog_load(arena);
	struct json_writer out = jsonrpc_open_result(arena, request);
	const bool stateless = request->version;

	if (text_equal(request->method, "initialize")) {
		jsonrpc_put_initialization(&out, request);
		put_offer(&out, catalog);
	} else if (stateless && text_equal(request->method, "server/discover")) {
		jsonrpc_put_versions(&out, "supportedVersions");
		put_offer(&out, catalog);
	} else if (text_equal(request->method, "tools/list")) {
		json_put_value(&out, "tools", json_member(catalog, "tools"));
	} else if (stateless || !text_equal(request->method, "ping")) {
		return fail_code(err, JSONRPC_METHOD_NOT_FOUND, "Method not found: %.100s",
				 request->method);
	}
	if (stateless)
		put_freshness(&out);
	*response = jsonrpc_close_result(&out);
	return 0;
}
