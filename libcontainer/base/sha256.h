/* SHA-256, as FIPS 180-4 defines it. Loading a library for it would cost more than a start. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

#define SHA256_BYTES 32

void sha256(const void *data, size_t size, uint8_t digest[SHA256_BYTES]);

/* The digest as sha256sum prints it. */
const char *sha256_hex(struct arena *arena, const void *data, size_t size) NEVER_NULL;
