/* Base64 as in RFC 4648: how bytes that are not UTF-8 travel in JSON. */
#pragma once

#include "base/text.h"

/* Pieces can be encoded one after another, as long as only the last is no multiple of 3 bytes. */
void base64_encode(struct text *out, const char *data, size_t size);

/*
 * Takes the alphabet for URLs too, with or without padding, and passes over line breaks. Returns
 * false for any other text.
 */
bool base64_decode(struct text *out, const char *data, size_t size);
