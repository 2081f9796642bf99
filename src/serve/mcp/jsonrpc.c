#include "serve/mcp/jsonrpc.h"

#include "serve/common/base64.h"

#define META_PREFIX "io.modelcontextprotocol/"

/* An id comes back in the answer, which waits for its reader and counts against no allowance. */
#define MOST_ID_BYTES 1024

/* Newest first. Only the first is stateless. Tools are the same in all. */
static const char *const versions[] = {"2026-07-28", "2025-11-25", "2025-06-18"};

static bool is_handshake_version(const char *version)
{
	for (size_t i = 1; i < ARRAY_SIZE(versions); i++)
		if (text_equal(version, versions[i]))
			return true;
	return false;
}

const char *jsonrpc_string(const struct json *object, const char *key)
{
	const struct json *value = json_member(object, key);

	return value && value->kind == JSON_STRING && strlen(value->text) == value->length
		       ? value->text
		       : NULL;
}

static bool is_object(const struct json *value)
{
	return value && value->kind == JSON_OBJECT;
}

static bool is_id(const struct json *value)
{
	return value && (value->kind == JSON_STRING || value->kind == JSON_NUMBER) &&
	       value->length <= MOST_ID_BYTES;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth. */
static size_t count_values(const struct json *value)
{
	size_t count = 1;

	for (const struct json *child = value->children; child; child = child->next)
		count += count_values(child);
	return count;
}

const char *jsonrpc_id_text(struct arena *arena, const struct json *id)
{
	struct json_writer out = {.text.arena = arena};

	if (is_id(id))
		json_put_value(&out, NULL, id);
	return out.text.data;
}

const char *jsonrpc_cancelled_id(struct arena *arena, const struct jsonrpc_request *request)
{
	if (request->id || !text_equal(request->method, "notifications/cancelled"))
		return NULL;
	return jsonrpc_id_text(arena, json_member(request->params, "requestId"));
}

static const struct json *meta_of(const struct jsonrpc_request *request)
{
	return json_member(request->params, "_meta");
}

int jsonrpc_parse(struct arena *arena, const char *data, size_t size,
		  struct jsonrpc_request *request, struct error *err)
{
	const struct json *id;
	struct json *root;

	*request = (struct jsonrpc_request){0};
	if (json_parse(arena, data, size, &root, err) < 0) {
		err->code = JSONRPC_PARSE_ERROR;
		return -1;
	}
	id = json_member(root, "id");
	if (!text_equal(jsonrpc_string(root, "jsonrpc"), "2.0") || (id && !is_id(id)))
		return fail_code(
			err, JSONRPC_INVALID_REQUEST,
			"expected one message of JSON-RPC 2.0, with an id of at most 1 KiB");
	if (json_member(root, "result") || json_member(root, "error"))
		return 0;
	request->id = id;
	request->weight = size + count_values(root) * sizeof(*root);
	request->method = jsonrpc_string(root, "method");
	request->params = json_member(root, "params");
	request->version = jsonrpc_string(meta_of(request), META_PREFIX "protocolVersion");
	request->name = jsonrpc_string(request->params, "name");
	if (!request->method || (request->params && !is_object(request->params)))
		return fail_code(err, JSONRPC_INVALID_REQUEST,
				 "a request needs a method, and its params are an object");
	return 0;
}

/* A name may come as "=?base64?...?=". */
static bool header_names(const char *header, const char *name)
{
	AUTO_FREE struct arena arena = {0};
	const char *encoded = header ? text_after(header, "=?base64?") : NULL;
	struct text decoded = {.arena = &arena};

	if (!encoded || !text_ends_with(encoded, "?="))
		return text_equal(header, name);
	return name && base64_decode(&decoded, encoded, strlen(encoded) - strlen("?=")) &&
	       decoded.length == strlen(name) && text_equal(text_string(&decoded), name);
}

static int fail_mismatch(const char *header, struct error *err)
{
	return fail_code(err, JSONRPC_HEADER_MISMATCH, "the header %s is missing or not the body's",
			 header);
}

static int fail_version(struct jsonrpc_request *request, const char *version, struct error *err)
{
	request->version = version;
	return fail_code(err, JSONRPC_UNSUPPORTED_VERSION, "Unsupported protocol version");
}

static int check_stateless(struct jsonrpc_request *request, const struct jsonrpc_headers *headers,
			   struct error *err)
{
	if (request->version && !text_equal(headers->version, request->version))
		return fail_mismatch("MCP-Protocol-Version", err);
	if (headers->version && !text_equal(headers->version, versions[0]))
		return fail_version(request, headers->version, err);
	if (!request->version ||
	    !is_object(json_member(meta_of(request), META_PREFIX "clientCapabilities")))
		return fail_code(err, JSONRPC_INVALID_PARAMS,
				 "params._meta needs " META_PREFIX
				 "protocolVersion and " META_PREFIX "clientCapabilities");
	if (!text_equal(headers->method, request->method))
		return fail_mismatch("Mcp-Method", err);
	if (text_equal(request->method, "tools/call") &&
	    !header_names(headers->name, request->name))
		return fail_mismatch("Mcp-Name", err);
	return 0;
}

int jsonrpc_check(struct jsonrpc_request *request, const struct jsonrpc_headers *headers,
		  struct error *err)
{
	const bool has_handshake =
		is_handshake_version(headers->version) || (!headers->version && !request->version);

	if (text_equal(request->method, "initialize") ||
	    (has_handshake &&
	     (!request->version || text_equal(request->version, headers->version)))) {
		request->version = NULL;
		return 0;
	}
	return check_stateless(request, headers, err);
}

static struct json_writer open_message(struct arena *arena, const struct json *id)
{
	struct json_writer out = {.text.arena = arena};

	json_open_object(&out, NULL);
	json_put_string(&out, "jsonrpc", "2.0");
	if (id)
		json_put_value(&out, "id", id);
	return out;
}

static void put_server_info(struct json_writer *out, const char *key)
{
	json_put_raw(out, key, "{\"name\":\"redoubt\",\"version\":\"" PACKAGE_VERSION "\"}");
}

struct json_writer jsonrpc_open_result(struct arena *arena, const struct jsonrpc_request *request)
{
	struct json_writer out = open_message(arena, request->id);

	json_open_object(&out, "result");
	if (request->version) {
		json_put_string(&out, "resultType", "complete");
		json_open_object(&out, "_meta");
		put_server_info(&out, META_PREFIX "serverInfo");
		json_close_object(&out);
	}
	return out;
}

struct text jsonrpc_close_result(struct json_writer *out)
{
	json_close_object(out);
	json_close_object(out);
	return out->text;
}

void jsonrpc_put_initialization(struct json_writer *out, const struct jsonrpc_request *request)
{
	const char *asked = jsonrpc_string(request->params, "protocolVersion");

	json_put_string(out, "protocolVersion", is_handshake_version(asked) ? asked : versions[1]);
	put_server_info(out, "serverInfo");
}

void jsonrpc_put_versions(struct json_writer *out, const char *key)
{
	json_open_array(out, key);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		json_put_string(out, NULL, versions[i]);
	json_close_array(out);
}

struct text jsonrpc_failure(struct arena *arena, const struct jsonrpc_request *request,
			    const struct error *err)
{
	struct json_writer out = open_message(arena, request->id);

	json_open_object(&out, "error");
	json_put_i64(&out, "code", err->code);
	json_put_string(&out, "message", err->text);
	if (err->code == JSONRPC_UNSUPPORTED_VERSION) {
		json_open_object(&out, "data");
		jsonrpc_put_versions(&out, "supported");
		json_put_string(&out, "requested", request->version);
		json_close_object(&out);
	}
	return jsonrpc_close_result(&out);
}

struct text jsonrpc_progress(struct arena *arena, const struct jsonrpc_request *request,
			     uint64_t seconds)
{
	const struct json *token = json_member(meta_of(request), "progressToken");
	struct json_writer out = open_message(arena, NULL);

	if (!is_id(token))
		return (struct text){.arena = arena};
	json_put_string(&out, "method", "notifications/progress");
	json_open_object(&out, "params");
	json_put_value(&out, "progressToken", token);
	json_put_u64(&out, "progress", seconds);
	return jsonrpc_close_result(&out);
}
