#include "serve/e2b/multipart.h"

#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#define BOUNDARY_MOST 70

/* Browsers, Node and Python write these for the three characters that a quoted name cannot hold. */
static const struct pair escapes[] = {
	{"%22", "\""}, {"%0D", "\r"}, {"%0A", "\n"}, {"\\\"", "\""}, {"\\\\", "\\"},
};

/* Returns what follows the closing quote. */
static const char *unquote(const char *at, struct text *value)
{
	while (*at && *at != '"') {
		const struct pair *escape = escapes;

		while (escape < escapes + ARRAY_SIZE(escapes) && !text_after(at, escape->key))
			escape++;
		if (escape < escapes + ARRAY_SIZE(escapes)) {
			text_add(value, escape->value);
			at += strlen(escape->key);
		} else {
			text_add_bytes(value, at++, 1);
		}
	}
	return at + (*at != '\0');
}

/* The parameter of a header such as: form-data; name="file". NULL where it has none. */
static const char *parameter(struct arena *arena, const char *header, const char *name)
{
	for (const char *at = header; (at = strchr(at, ';'));) {
		const char *key = at + 1 + strspn(at + 1, " \t");
		size_t length = strcspn(key, "=;");
		struct text value = {.arena = arena};

		at = key + length;
		if (text_after(at, "=\""))
			at = unquote(at + 2, &value);
		else if (*at == '=')
			text_add_bytes(&value, at + 1, strcspn(at + 1, "; \t"));
		if (length == strlen(name) && strncasecmp(key, name, length) == 0)
			return text_string(&value);
	}
	return NULL;
}

int multipart_open(struct multipart *body, struct source source, const char *type,
		   struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *boundary = parameter(&arena, type, "boundary") ?: "";

	if (!*boundary || strlen(boundary) > BOUNDARY_MOST)
		return fail(err, "Content-Type: expected a boundary of 1 to 70 characters");
	(void)snprintf(body->delimiter, sizeof(body->delimiter), "\r\n--%s", boundary);
	/* With this before it, the first delimiter is like all others, and the preamble like a
	 * part. */
	memcpy(body->buffer, "\r\n", 2);
	body->source = source;
	body->start = 0;
	body->end = 2;
	body->in_contents = true;
	return 0;
}

static int fill(struct multipart *body, struct error *err)
{
	ssize_t got;

	memmove(body->buffer, body->buffer + body->start, body->end - body->start);
	body->end -= body->start;
	body->start = 0;
	if (body->end == sizeof(body->buffer))
		return fail(err, "the headers of a part are too long");
	got = body->source.read(body->source.context, body->buffer + body->end,
				sizeof(body->buffer) - body->end, err);
	if (got <= 0)
		return got < 0 ? -1 : fail(err, "the form ends before its last boundary");
	body->end += (size_t)got;
	return 0;
}

static const char *find(const struct multipart *body, const char *text)
{
	return memmem(body->buffer + body->start, body->end - body->start, text, strlen(text));
}

static ssize_t read_contents(void *context, void *buffer, size_t room, struct error *err)
{
	struct multipart *body = context;
	size_t length = strlen(body->delimiter);

	while (body->in_contents) {
		const char *at = body->buffer + body->start;
		const char *delimiter = find(body, body->delimiter);
		size_t held = body->end - body->start;
		/* The last bytes may be the beginning of a delimiter. */
		size_t size =
			MIN(delimiter ? (size_t)(delimiter - at) : held - MIN(held, length), room);

		if (size) {
			memcpy(buffer, at, size);
			body->start += size;
			return (ssize_t)size;
		}
		if (delimiter) {
			body->start += length;
			body->in_contents = false;
		} else if (fill(body, err) < 0) {
			return -1;
		}
	}
	return 0;
}

struct source multipart_contents(struct multipart *body)
{
	return (struct source){read_contents, body};
}

static int read_headers(struct multipart *body, struct arena *arena, struct multipart_names *names,
			struct error *err)
{
	static const char wanted[] = "Content-Disposition:";
	struct strings lines;
	const char *headers;
	size_t size;

	while (!find(body, "\r\n\r\n"))
		if (fill(body, err) < 0)
			return -1;
	size = (size_t)(find(body, "\r\n\r\n") - body->buffer) - body->start;
	headers = arena_copy(arena, body->buffer + body->start, size);
	if (strlen(headers) != size || !strchr("\r", headers[strspn(headers, " \t")]))
		return fail(err, "a part's headers hold a NUL, or its contents hold the boundary");
	body->start += size + 4;
	body->in_contents = true;
	*names = (struct multipart_names){0};
	lines = text_split(arena, headers, "\r\n");
	FOR_EACH(line, &lines)
		if (strncasecmp(*line, wanted, strlen(wanted)) == 0)
			*names = (struct multipart_names){parameter(arena, *line, "name"),
							  parameter(arena, *line, "filename")};
	return 1;
}

int multipart_next(struct multipart *body, struct arena *arena, struct multipart_names *names,
		   struct error *err)
{
	char unwanted[4096];

	while (body->in_contents)
		if (read_contents(body, unwanted, sizeof(unwanted), err) < 0)
			return -1;
	while (body->end - body->start < 2)
		if (fill(body, err) < 0)
			return -1;
	return memcmp(body->buffer + body->start, "--", 2) == 0
		       ? 0
		       : read_headers(body, arena, names, err);
}
