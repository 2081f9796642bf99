#include "proxy/http_head.h"

#include <ctype.h>
#include <strings.h>

#include "base/number.h"

#define TOKEN_CHARACTERS                                                                           \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

/* What a request's fields say about the bytes after its head. */
struct framing {
	struct optional_u64 length;
	bool chunked;
	bool upgrade;
};

size_t http_head_length(const char *data, size_t size)
{
	for (size_t i = 1; i < size; i++)
		if (data[i] == '\n' &&
		    (data[i - 1] == '\n' || (i > 1 && data[i - 1] == '\r' && data[i - 2] == '\n')))
			return i + 1;
	return 0;
}

/* `name` has its colon. */
static bool is_field(const char *line, size_t size, const char *name)
{
	return size >= strlen(name) && strncasecmp(line, name, strlen(name)) == 0;
}

static bool is_about_connection(const char *line, size_t size)
{
	return is_field(line, size, "Connection:") || is_field(line, size, "Keep-Alive:") ||
	       is_field(line, size, "Proxy-Connection:");
}

/* A server might take a NUL or a lone CR for the end of a line that we took for one. */
static bool has_stray_control(const char *head, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (iscntrl((unsigned char)head[i]) && head[i] != '\n' && head[i] != '\t' &&
		    !(head[i] == '\r' && i + 1 < size && head[i + 1] == '\n'))
			return true;
	return false;
}

static int read_length(struct arena *arena, const char *line, struct framing *framing,
		       struct error *err)
{
	const struct strings words = text_split(arena, strchr(line, ':') + 1, " \t");

	if (framing->length.set || words.count != 1 ||
	    !parse_u64(words.items[0], &framing->length.value))
		return fail(err, "the request's Content-Length is not one number");
	framing->length.set = true;
	return 0;
}

static int read_framing(struct arena *arena, const struct strings *fields, struct framing *framing,
			struct error *err)
{
	FOR_EACH(field, fields) {
		const size_t name_length = strspn(*field, TOKEN_CHARACTERS);
		const size_t size = strlen(*field);

		if (!name_length || (*field)[name_length] != ':')
			return fail(err, "a line of the request's head is not NAME: VALUE");
		if (is_field(*field, size, "Content-Length:") &&
		    read_length(arena, *field, framing, err) < 0)
			return -1;
		framing->chunked |= is_field(*field, size, "Transfer-Encoding:");
		framing->upgrade |= is_field(*field, size, "Upgrade:");
	}
	if (framing->chunked && framing->length.set)
		return fail(err, "the request has both Content-Length and Transfer-Encoding");
	return 0;
}

static int add_fields(struct arena *arena, const struct strings *fields, struct http_errand *errand,
		      struct error *err)
{
	struct framing framing = {0};

	if (read_framing(arena, fields, &framing, err) < 0)
		return -1;
	FOR_EACH(field, fields) {
		const size_t size = strlen(*field);

		if (framing.upgrade && is_field(*field, size, "Connection:"))
			text_printf(&errand->head, "%s\r\n", *field);
		if (!is_about_connection(*field, size) && !is_field(*field, size, "Host:") &&
		    !is_field(*field, size, "Proxy-Authorization:"))
			text_printf(&errand->head, "%s\r\n", *field);
	}
	text_add(&errand->head, framing.upgrade ? "\r\n" : "Connection: close\r\n\r\n");
	errand->body_length =
		framing.chunked || framing.upgrade ? BODY_UNTIL_CLOSE : framing.length.value;
	return 0;
}

static int parse_target(struct arena *arena, const char *text, uint16_t default_port,
			struct http_errand *errand, struct error *err)
{
	if (!host_parse_target(arena, text, default_port, &errand->target))
		return fail(err, "\"%.300s\" is not HOST:PORT", text_printable(arena, text));
	return 0;
}

/* `words` are the method, the URL and the version. */
static int parse_url(struct arena *arena, const char *const *words, struct http_errand *errand,
		     struct error *err)
{
	const char *url = words[1];
	const bool secure = strncasecmp(url, "https://", strlen("https://")) == 0;
	const char *authority;
	const char *path;

	if (!secure && strncasecmp(url, "http://", strlen("http://")) != 0)
		return fail(err, "this is a proxy, which takes CONNECT or a whole http:// URL");
	authority = strchr(url, '/') + strlen("//");
	path = authority + strcspn(authority, "/?#");
	authority = arena_copy(arena, authority, (size_t)(path - authority));
	errand->kind = secure ? ERRAND_HTTPS : ERRAND_HTTP;
	text_printf(&errand->head, "%s %s%s %s\r\nHost: %s\r\n", words[0], *path == '/' ? "" : "/",
		    path, words[2], authority);
	return parse_target(arena, authority, secure ? 443 : 80, errand, err);
}

int http_parse_errand(struct arena *arena, const char *head, size_t size,
		      struct http_errand *errand, struct error *err)
{
	struct strings lines = text_split(arena, arena_copy(arena, head, size), "\r\n");
	const struct strings words = text_split(arena, lines.count ? lines.items[0] : "", " \t");

	if (has_stray_control(head, size) || words.count != 3 ||
	    words.items[0][strspn(words.items[0], TOKEN_CHARACTERS)] ||
	    (!text_equal(words.items[2], "HTTP/1.1") && !text_equal(words.items[2], "HTTP/1.0")))
		return fail(err, "this is not a request of HTTP/1");
	*errand = (struct http_errand){.kind = ERRAND_TUNNEL, .head.arena = arena};
	if (text_equal(words.items[0], "CONNECT"))
		return parse_target(arena, words.items[1], 0, errand, err);
	lines.items++;
	lines.count--;
	if (parse_url(arena, words.items, errand, err) < 0)
		return -1;
	return add_fields(arena, &lines, errand, err);
}

unsigned http_response_status(const char *head, size_t size)
{
	const size_t start = strlen("HTTP/1.1 ");
	unsigned status = 0;

	if (size < start + 3 || memcmp(head, "HTTP/1.", strlen("HTTP/1.")) != 0)
		return 0;
	for (size_t i = start; i < start + 3; i++) {
		if (!isdigit((unsigned char)head[i]))
			return 0;
		status = 10 * status + (unsigned)(head[i] - '0');
	}
	return status;
}

void http_add_closing_head(struct text *out, const char *head, size_t size)
{
	const char *end = head + size;

	for (const char *line = head, *next; line < end; line = next) {
		next = memchr(line, '\n', (size_t)(end - line));
		next = next ? next + 1 : end;
		if (next == end)
			text_add(out, "Connection: close\r\n");
		if (!is_about_connection(line, (size_t)(next - line)))
			text_add_bytes(out, line, (size_t)(next - line));
	}
}
