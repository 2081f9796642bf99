#include "serve/ports/heads.h"

#include <strings.h>

#include "base/number.h"

/* Headers about one connection or one framing, which each side makes for itself. */
static bool is_per_hop(const char *name)
{
	static const char *const names[] = {"Connection", "Content-Length",   "Expect",
					    "Keep-Alive", "Proxy-Connection", "TE",
					    "Trailer",	  "Transfer-Encoding"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i]) == 0)
			return true;
	return false;
}

static const char *find_header(const struct pairs *headers, const char *name)
{
	FOR_EACH(header, headers)
		if (strcasecmp(header->key, name) == 0)
			return header->value;
	return NULL;
}

/* The library has split the lines at LF, and would leave a lone CR for the server to split at. */
int request_head_write(const struct request_head *head, struct text *out, struct error *err)
{
	const char *length = find_header(&head->headers, "Content-Length");
	bool sound = !strpbrk(head->method, " \r\n") && !strpbrk(head->target, " \r\n");

	text_printf(out, "%s %s HTTP/1.1\r\n", head->method, head->target);
	FOR_EACH(header, &head->headers) {
		sound &= !strpbrk(header->key, " \t\r\n") && !strpbrk(header->value, "\r\n");
		if (!is_per_hop(header->key))
			text_printf(out, "%s: %s\r\n", header->key, header->value);
	}
	if (find_header(&head->headers, "Transfer-Encoding"))
		text_add(out, "Transfer-Encoding: chunked\r\n");
	else if (length)
		text_printf(out, "Content-Length: %s\r\n", length);
	text_printf(out, "Connection: %s\r\n\r\n",
		    find_header(&head->headers, "Upgrade") ? "Upgrade" : "close");
	return sound ? 0 : fail(err, "the request's head is malformed");
}

static char *trim(char *text)
{
	for (size_t end = strlen(text); end && strchr(" \t", text[end - 1]); end--)
		text[end - 1] = '\0';
	return text + strspn(text, " \t");
}

static bool take_framing(struct answer_head *head, const char *name, const char *value)
{
	uint64_t length;

	if (strcasecmp(name, "Transfer-Encoding") == 0) {
		head->chunked = true;
		return strcasecmp(value, "chunked") == 0;
	}
	if (strcasecmp(name, "Content-Length") != 0)
		return true;
	if (!parse_u64(value, &length) || length > INT64_MAX ||
	    (head->length.set && length != head->length.value))
		return false;
	head->length = (struct optional_u64){.set = true, .value = length};
	return true;
}

int answer_head_parse(struct arena *arena, const char *data, size_t size, struct answer_head *head,
		      struct error *err)
{
	const struct strings lines = text_split(arena, arena_copy(arena, data, size), "\r\n");

	*head = (struct answer_head){0};
	for (size_t i = 1; i < lines.count; i++) {
		char *rest = arena_strdup(arena, lines.items[i]);
		const char *name = strsep(&rest, ":");
		const char *value = rest ? trim(rest) : NULL;

		if (!value || !*name || strpbrk(name, " \t"))
			return fail_code(err, EPROTO, "the server's answer has a malformed header");
		if (!take_framing(head, name, value))
			return fail_code(err, EPROTO, "the server's answer has a bad %s", name);
		if (!is_per_hop(name))
			*list_add(arena, &head->headers) = (struct pair){name, value};
	}
	head->length.set &= !head->chunked;
	return 0;
}
