/* What the fuzz targets share. Each aborts where a property that it states does not hold. */
#pragma once

#include <assert.h>
#include <stdint.h>

#include "json/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Defines the target. `text` is a copy of the input, with a NUL after its `size` bytes. */
#define FUZZ_TARGET                                                                                \
	static void try_input(struct arena *arena, char *text, size_t size, struct error *err);    \
	int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)                               \
	{                                                                                          \
		AUTO_FREE struct arena arena = {0};                                                \
		struct error err;                                                                  \
                                                                                                   \
		try_input(&arena, arena_copy(&arena, data, size), size, &err);                     \
		return 0;                                                                          \
	}                                                                                          \
	static void try_input(struct arena *arena __attribute__((unused)), char *text,             \
			      size_t size __attribute__((unused)),                                 \
			      struct error *err __attribute__((unused)))

/* What was accepted goes into a container's record, and must come back from it the same. */
static inline void assert_round_trip(struct arena *arena, const struct json_type *type,
				     const void *value)
{
	struct text written = json_encode_text(arena, type, value, NULL);
	void *again = arena_array(arena, 1, type->size);
	struct error err;
	int result = json_decode_text(arena, written.data, written.length, type, again, &err);

	assert(result == 0);
	assert(text_equal(json_encode_text(arena, type, again, NULL).data, written.data));
}
