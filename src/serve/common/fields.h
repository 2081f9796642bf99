/*
 * The plain form in which the front, the root side and the program inside a workspace tell each
 * other things: a key, a NUL, a value and a NUL, again and again. A key may come more than once.
 */
#pragma once

#include "base/text.h"

/* A NULL value adds nothing. */
void fields_add(struct text *out, const char *key, const char *value);
void fields_add_number(struct text *out, const char *key, uint64_t value);
void fields_add_each(struct text *out, const char *key, const struct strings *values);

/* Each as NAME=VALUE. */
void fields_add_pairs(struct text *out, const char *key, const struct pairs *values);

/* The fields point into a copy in the arena. */
int fields_parse(struct arena *arena, const char *data, size_t size, struct pairs *fields,
		 struct error *err);

/* 0 where it is missing, or is no number. */
uint64_t fields_number(const struct pairs *fields, const char *key);
struct strings fields_each(struct arena *arena, const struct pairs *fields, const char *key);
struct pairs fields_pairs(struct arena *arena, const struct pairs *fields, const char *key);
