/*
 * Command lines, read through tables and as runc reads them: "-name" is "--name", a value follows
 * or comes after "=", a switch takes "=false", and flags may come after arguments.
 */
#pragma once

#include <stdio.h>

#include "base/list.h"

enum flag_kind {
	FLAG_SWITCH, /* bool */
	FLAG_TEXT,   /* const char * */
	FLAG_TEXTS,  /* struct strings, one for each use */
	FLAG_COUNT,  /* uint32_t */
};

/* A row of a table that ends with a NULL name. */
struct flag {
	const char *name;
	char letter; /* or 0 */
	enum flag_kind kind;
	size_t offset;	   /* of the value in the options */
	const char *value; /* what help calls it */
	const char *help;  /* NULL hides the flag */
};

enum flag_order {
	FLAGS_ANYWHERE,
	FLAGS_FIRST, /* the first argument ends them */
};

struct command_line {
	struct strings args;
	bool wants_help;
};

/* Reads `words`, which ends with NULL, into `options`. */
int flags_parse(struct arena *arena, const struct flag *flags, enum flag_order order,
		const char *const *words, void *options, struct command_line *line,
		struct error *err);

void flags_print_help(FILE *out, const struct flag *flags);
