/*
 * Numbers in text, read strictly: the whole string or nothing, and never an overflow. Each parser
 * returns false on bad input and leaves its output alone; the caller knows what to call the value.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

/* Decimal digits, with a leading minus for parse_i64(). */
bool parse_u64(const char *text, uint64_t *out);
bool parse_u32(const char *text, uint32_t *out);
bool parse_i64(const char *text, int64_t *out);

/* Bytes: "4096", "256m", "1G", "1.5GiB", "10 MB". Every unit is a power of 1024, as in Docker. */
bool parse_size(const char *text, uint64_t *bytes);

/* A time: "500ms", "1.5s", "2m", "1h30m". A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *nanoseconds);

/* A list such as "0-3,7" into a zeroed mask of `bit_count` bits. May set bits and then fail. */
bool parse_bit_list(const char *text, unsigned long *mask, size_t bit_count);

/* "256 MiB", in the largest unit that is exact. */
const char *format_size(struct arena *arena, uint64_t bytes);
