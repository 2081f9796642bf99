#include "setup/toml.h"

#include <stdlib.h>

#define MAX_DEPTH 32
#define MAX_ENTRIES 10000
#define MAX_KEY_LENGTH 1024

#define DIGITS "0123456789"
#define BARE_KEY "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-_"

struct parser {
	struct arena *arena;
	const char *at;
	unsigned depth;
	struct toml document;
	struct error *err;
};

static bool take(struct parser *in, const char *word)
{
	const char *rest = text_after(in->at, word);

	if (rest)
		in->at = rest;
	return rest;
}

static bool take_newline(struct parser *in)
{
	return take(in, "\n") || take(in, "\r\n");
}

static void skip_blanks(struct parser *in)
{
	in->at += strspn(in->at, " \t");
}

static void skip_comment(struct parser *in)
{
	skip_blanks(in);
	if (*in->at == '#')
		in->at += strcspn(in->at, "\r\n");
}

static void skip_empty_lines(struct parser *in)
{
	do
		skip_comment(in);
	while (take_newline(in));
}

static int read_code_point(struct parser *in, size_t digits, struct text *out)
{
	static const unsigned char first_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
	unsigned char bytes[4];
	unsigned long code;
	size_t last;

	if (strspn(in->at, DIGITS "abcdefABCDEF") < digits)
		return fail(in->err, "a bad escape");
	code = strtoul(arena_copy(in->arena, in->at, digits), NULL, 16);
	if (code == 0 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return fail(in->err, "a bad escape");
	in->at += digits;
	last = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	for (size_t i = last; i > 0; i--, code >>= 6)
		bytes[i] = (unsigned char)(0x80 | (code & 0x3f));
	bytes[0] = (unsigned char)(first_bits[last] | code);
	text_add_bytes(out, bytes, last + 1);
	return 0;
}

static int read_escape(struct parser *in, bool multiline, struct text *out)
{
	static const char letters[] = "btnfr\"\\", meanings[] = "\b\t\n\f\r\"\\";
	const char *letter = *in->at ? strchr(letters, *in->at) : NULL;

	if (letter) {
		text_add_bytes(out, &meanings[letter - letters], 1);
		in->at++;
		return 0;
	}
	if (take(in, "u"))
		return read_code_point(in, 4, out);
	if (take(in, "U"))
		return read_code_point(in, 8, out);
	skip_blanks(in);
	if (!multiline || !take_newline(in))
		return fail(in->err, "a bad escape");
	in->at += strspn(in->at, " \t\r\n");
	return 0;
}

static bool at_string(const struct parser *in)
{
	return *in->at == '"' || *in->at == '\'';
}

static const char *read_string(struct parser *in)
{
	const char quote = *in->at;
	const char triple[] = {quote, quote, quote, '\0'};
	const bool multiline = take(in, triple);
	struct text out = {.arena = in->arena};

	if (multiline)
		take_newline(in);
	else
		in->at++;
	while (*in->at && (multiline || *in->at != '\n')) {
		/* Of four or five quotes in a row, the last three end the string. */
		bool ends = multiline ? text_after(in->at, triple) && in->at[3] != quote
				      : *in->at == quote;

		if (ends) {
			in->at += multiline ? 3 : 1;
			return text_string(&out);
		}
		if (quote == '\'' || !take(in, "\\"))
			text_add_bytes(&out, in->at++, 1);
		else if (read_escape(in, multiline, &out) < 0)
			return NULL;
	}
	error_set(in->err, EINVAL, "a string has no end");
	return NULL;
}

static const char *read_key_part(struct parser *in)
{
	size_t length = strspn(in->at, BARE_KEY);

	if (at_string(in))
		return read_string(in);
	if (length == 0) {
		error_set(in->err, EINVAL, "a key is missing");
		return NULL;
	}
	in->at += length;
	return arena_copy(in->arena, in->at - length, length);
}

static int read_key(struct parser *in, const char *table, const char **key)
{
	struct text out = {.arena = in->arena};

	text_add(&out, table);
	do {
		const char *part;

		skip_blanks(in);
		part = read_key_part(in);
		if (!part)
			return -1;
		text_printf(&out, "%s%s", out.length ? "." : "", toml_key(in->arena, part));
		if (out.length > MAX_KEY_LENGTH)
			return fail(in->err, "a key is too long");
		skip_blanks(in);
	} while (take(in, "."));
	*key = text_string(&out);
	return 0;
}

static bool is_within(const char *key, const char *top)
{
	const char *rest = text_after(key, top);

	return rest && (*rest == '\0' || *rest == '.');
}

/* The items of an array share its key, so below one a key may come again. */
static int add_entry(struct parser *in, const struct toml_entry *entry)
{
	bool in_array = false, seen = false;

	FOR_EACH(other, &in->document) {
		if (!is_within(entry->key, other->key))
			continue;
		if (other->kind == TOML_TABLE_ARRAY || other->kind == TOML_ARRAY)
			in_array = true;
		else if (text_equal(entry->key, other->key))
			seen = true;
	}
	if (seen && !in_array)
		return fail(in->err, "%s is defined twice", entry->key);
	if (in->document.count == MAX_ENTRIES)
		return fail(in->err, "more than %d keys", MAX_ENTRIES);
	*list_add(in->arena, &in->document) = *entry;
	return 0;
}

static int read_word(struct parser *in)
{
	size_t length = strspn(in->at, BARE_KEY "+.:");
	const char *word = arena_copy(in->arena, in->at, length);
	const char *unsigned_word = word + strspn(word, "+-");

	if (!strspn(unsigned_word, DIGITS) && !text_equal(unsigned_word, "inf") &&
	    !text_equal(unsigned_word, "nan") && !text_equal(word, "true") &&
	    !text_equal(word, "false"))
		return fail(in->err, "a value is missing, or lacks its quotes");
	in->at += length;
	/* A space may stand between a date and its time. */
	if (length == strlen("2000-01-01") && *in->at == ' ' && strspn(in->at + 1, DIGITS))
		in->at += 1 + strspn(in->at + 1, BARE_KEY "+.:");
	return 0;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.
static int read_value(struct parser *in, struct toml_entry *entry);

static int read_assignment(struct parser *in, const char *table)
{
	struct toml_entry entry = {0};
	size_t index = in->document.count;

	if (read_key(in, table, &entry.key) < 0)
		return -1;
	if (!take(in, "="))
		return fail(in->err, "\"=\" is missing");
	skip_blanks(in);
	/* An array must be known as one before its items' keys are added. */
	entry.kind = *in->at == '[' ? TOML_ARRAY : TOML_WORD;
	if (add_entry(in, &entry) < 0 || read_value(in, &entry) < 0)
		return -1;
	in->document.items[index] = entry;
	return 0;
}

static int read_item(struct parser *in, struct toml_entry *holder)
{
	struct toml_entry item = {.key = holder->key};

	if (holder->kind == TOML_INLINE_TABLE)
		return read_assignment(in, holder->key);
	if (read_value(in, &item) < 0)
		return -1;
	if (item.kind == TOML_STRING)
		strings_add(in->arena, &holder->strings, item.text);
	return 0;
}

static int read_items(struct parser *in, struct toml_entry *holder, const char *end)
{
	if (++in->depth > MAX_DEPTH)
		return fail(in->err, "values are nested too deeply");
	for (skip_empty_lines(in); !take(in, end); skip_empty_lines(in)) {
		if (read_item(in, holder) < 0)
			return -1;
		skip_empty_lines(in);
		if (!take(in, ",") && *in->at != *end)
			return fail(in->err, "\",\" or \"%s\" is missing", end);
	}
	in->depth--;
	return 0;
}

static int read_value(struct parser *in, struct toml_entry *entry)
{
	const char *start = in->at;
	int result;

	if (at_string(in)) {
		entry->kind = TOML_STRING;
		entry->text = read_string(in);
		return entry->text ? 0 : -1;
	}
	if (take(in, "[")) {
		entry->kind = TOML_ARRAY;
		result = read_items(in, entry, "]");
	} else if (take(in, "{")) {
		entry->kind = TOML_INLINE_TABLE;
		result = read_items(in, entry, "}");
	} else {
		entry->kind = TOML_WORD;
		result = read_word(in);
	}
	entry->text = arena_copy(in->arena, start, (size_t)(in->at - start));
	return result;
}
// NOLINTEND(misc-no-recursion)

static int read_header(struct parser *in, const char **table)
{
	struct toml_entry entry = {.kind = take(in, "[") ? TOML_TABLE_ARRAY : TOML_TABLE};

	if (read_key(in, "", &entry.key) < 0)
		return -1;
	if (!take(in, entry.kind == TOML_TABLE ? "]" : "]]"))
		return fail(in->err, "\"]\" is missing");
	*table = entry.key;
	return add_entry(in, &entry);
}

static int read_lines(struct parser *in)
{
	const char *table = "";

	for (skip_empty_lines(in); *in->at; skip_empty_lines(in)) {
		if ((take(in, "[") ? read_header(in, &table) : read_assignment(in, table)) < 0)
			return -1;
		skip_comment(in);
		if (*in->at && !take_newline(in))
			return fail(in->err, "the line should have ended");
	}
	return 0;
}

int toml_parse(struct arena *arena, const char *text, struct toml *document, struct error *err)
{
	struct parser in = {arena, text + utf8_bom_length(text, strlen(text)), .err = err};
	size_t line = 1;

	if (read_lines(&in) == 0) {
		*document = in.document;
		return 0;
	}
	/* These two cannot be seen in an editor. */
	if (text_after(in.at, "\xc2\xa0"))
		error_set(err, EINVAL, "a no-break space stands outside a string");
	else if (in.at[0] == '\r' && in.at[1] != '\n')
		error_set(err, EINVAL, "a line ends with CR alone; save the file with LF");
	for (; text < in.at; text++)
		line += *text == '\n';
	return fail_context(err, "line %zu", line);
}

const struct toml_entry *toml_find(const struct toml *document, const char *key)
{
	FOR_EACH(entry, document)
		if (text_equal(entry->key, key))
			return entry;
	return NULL;
}

const char *toml_text(const struct toml *document, const char *key)
{
	const struct toml_entry *entry = toml_find(document, key);

	return entry ? entry->text : NULL;
}

bool toml_mentions(const struct toml *document, const char *key)
{
	FOR_EACH(entry, document)
		if (is_within(entry->key, key))
			return true;
	return false;
}

const struct toml_entry *toml_obstacle(const struct toml *document, const char *key)
{
	FOR_EACH(entry, document)
		if (entry->kind != TOML_TABLE && is_within(key, entry->key))
			return entry;
	return NULL;
}

const char *toml_quote(struct arena *arena, const char *value)
{
	struct text out = {.arena = arena};

	text_add(&out, "\"");
	for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
		if (*at < ' ' || *at == 0x7f)
			text_printf(&out, "\\u%04x", *at);
		else
			text_printf(&out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	}
	text_add(&out, "\"");
	return text_string(&out);
}

const char *toml_key(struct arena *arena, const char *value)
{
	return *value && !value[strspn(value, BARE_KEY)] ? value : toml_quote(arena, value);
}

const char *toml_array(struct arena *arena, const struct strings *values)
{
	struct strings quoted = {0};

	FOR_EACH(value, values)
		strings_add(arena, &quoted, toml_quote(arena, *value));
	return arena_printf(arena, "[%s]", text_join(arena, &quoted, ", "));
}
