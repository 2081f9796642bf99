#include "serve/common/base64.h"

#include <sys/param.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct text *out, const char *data, size_t size)
{
	text_reserve(out, (size + 2) / 3 * 4);
	for (size_t start = 0; start < size; start += 3) {
		size_t count = MIN(size - start, 3);
		char group[] = "====";
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)(unsigned char)data[start + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			group[i] = alphabet[bits >> (18 - 6 * i) & 63];
		text_add_bytes(out, group, 4);
	}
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
