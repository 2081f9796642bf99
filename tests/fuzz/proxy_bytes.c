/* All that the proxy reads from a connection. What it sends on is one head, with one Host. */
#include "proxy/http_head.h"
#include "proxy/server_name.h"
#include "proxy/socks.h"
#include "target.h"

static void try_http(struct arena *arena, const char *head, size_t size, struct error *err)
{
	struct text out = {.arena = arena};
	struct http_errand errand;

	if (http_response_status(head, size)) {
		http_add_closing_head(&out, head, size);
		assert(http_head_length(out.data, out.length) == out.length);
	}
	if (http_parse_errand(arena, head, size, &errand, err) < 0 || errand.kind == ERRAND_TUNNEL)
		return;
	assert(http_head_length(errand.head.data, errand.head.length) == errand.head.length);
	assert(!strcasestr(strcasestr(errand.head.data, "\nHost:") + 1, "\nHost:"));
}

FUZZ_TARGET
{
	const uint8_t *bytes = (const uint8_t *)text;
	struct host_rule target;
	const char *name = NULL;

	try_http(arena, text, http_head_length(text, size), err);
	assert(socks_parse_greeting(bytes, size) <= (ssize_t)size);
	assert(socks_parse_request(arena, bytes, size, &target, err) <= (ssize_t)size);
	if (server_name_find(arena, bytes, size, &name) == GREETING_NAMED)
		assert(host_parse_target(arena, name, 1, &target) && text_equal(target.name, name));
}
