/*
 * Enough of TOML 1.0 to look things up in an engine's configuration, and to tell where a table
 * can be added. A document becomes a flat list of keys, each spelled in one way:
 *
 *     plugins."io.containerd.grpc.v1.cri".containerd.default_runtime_name
 *
 * Numbers, dates and booleans stay text.
 */
#pragma once

#include "base/text.h"

enum toml_kind {
	TOML_TABLE,	  /* [key] */
	TOML_TABLE_ARRAY, /* [[key]] */
	TOML_INLINE_TABLE,
	TOML_ARRAY,
	TOML_STRING,
	TOML_WORD,
};

struct toml_entry {
	const char *key;
	enum toml_kind kind;
	const char *text;	/* a string's value, or else the value as it was written */
	struct strings strings; /* those among an array's items */
};

struct toml {
	LIST_OF(struct toml_entry);
};

/* An error gives its line, and never quotes a value. */
int toml_parse(struct arena *arena, const char *text, struct toml *document, struct error *err);

/* The entry with that key, or NULL. */
const struct toml_entry *toml_find(const struct toml *document, const char *key);

/* Its text, or NULL. */
const char *toml_text(const struct toml *document, const char *key);

/* Whether there is that key, or any below it. */
bool toml_mentions(const struct toml *document, const char *key);

/* The value that keeps a header [key] from being added, such as an inline table above it. */
const struct toml_entry *toml_obstacle(const struct toml *document, const char *key);

/* `value` as a string in quotes, and as one part of a key. */
const char *toml_quote(struct arena *arena, const char *value) NEVER_NULL;
const char *toml_key(struct arena *arena, const char *value) NEVER_NULL;

/* `values` as an array on one line. */
const char *toml_array(struct arena *arena, const struct strings *values) NEVER_NULL;
