/*
 * Compiled filters on disk. An entry holds its whole key, a checksum, and the identity of the
 * libseccomp file that made it. Whatever is wrong with the cache is a miss, never an error.
 */
#pragma once

#include "base/text.h"
#include "confine/filter_program.h"

#define FILTER_CACHE_ENTRIES 64

/* Trusts only what the caller owns and nobody else may write. */
bool filter_cache_read(struct arena *arena, const char *directory, const struct text *key,
		       struct bpf_program *program);

/* `library` is the path of libseccomp, or NULL where it is linked in. Evicts the oldest entries. */
void filter_cache_write(const char *directory, const struct text *key, const char *library,
			const struct bpf_program *program);
