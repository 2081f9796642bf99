#include "serve/common/base64.h"

#include <sys/param.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct text *out, const char *data, size_t size)
{
	size_t length = (size + 2) / 3 * 4;
	char *group = text_reserve(out, length);

	for (size_t start = 0; start < size; start += 3, group += 4) {
		const unsigned char *bytes = (const unsigned char *)data + start;
		size_t count = size - start;
		unsigned bits = bytes[0] << 16 | (count > 1 ? bytes[1] << 8 : 0) |
				(count > 2 ? bytes[2] : 0);

		group[0] = alphabet[bits >> 18];
		group[1] = alphabet[bits >> 12 & 63];
		group[2] = (char)(count > 1 ? alphabet[bits >> 6 & 63] : '=');
		group[3] = (char)(count > 2 ? alphabet[bits & 63] : '=');
	}
	*group = '\0';
	out->length += length;
}

bool base64_decode(struct text *out, const char *data, size_t size)
{
	size_t digits = 0;
	size_t padding = 0;
	uint32_t bits = 0;

	text_reserve(out, size / 4 * 3);
	for (const char *at = data; at < data + size; at++) {
		int letter = *at == '-' ? '+' : *at == '_' ? '/' : *at;
		const char *digit = letter ? strchr(alphabet, letter) : NULL;

		padding += *at == '=';
		if (*at == '=' || *at == '\n' || *at == '\r')
			continue;
		if (!digit || padding)
			return false;
		bits = bits << 6 | (uint32_t)(digit - alphabet);
		/* Each digit of a group but the first completes a byte. */
		if (digits++ % 4)
			text_add_bytes(out, &(char){(char)(bits >> (6 * digits % 8))}, 1);
	}
	return digits % 4 != 1 && (!padding || padding == (4 - digits % 4) % 4);
}
