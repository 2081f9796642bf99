#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
#define CHUNK_SIZE 0 /* a chunk for each object, so that the sanitizer sees its bounds */
#else
#define CHUNK_SIZE ((size_t)32 * 1024)
#endif

struct arena_chunk {
	struct arena_chunk *next;
	alignas(max_align_t) char data[];
};

static void (*out_of_memory_handler)(void);

void on_out_of_memory(void (*handler)(void))
{
	out_of_memory_handler = handler;
}

void out_of_memory(void)
{
	if (out_of_memory_handler)
		out_of_memory_handler();
	abort();
}

static char *add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = malloc(sizeof(*chunk) + size);

	if (!chunk)
		out_of_memory();
	chunk->next = arena->chunks;
	arena->chunks = chunk;
	return chunk->data;
}

static void *allocate(struct arena *arena, size_t size)
{
	char *memory;

	if (size > SIZE_MAX / 2)
		out_of_memory();
	if (size == 0 || size > CHUNK_SIZE / 4)
		return add_chunk(arena, size);

	size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	if (size > arena->left) {
		arena->next = add_chunk(arena, CHUNK_SIZE);
		arena->left = CHUNK_SIZE;
	}
	memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		out_of_memory();
	return memset(allocate(arena, total), 0, total);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = allocate(arena, size + 1);

	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	char small[256];
	char *text;
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(small, sizeof(small), format, args);
	va_end(args);
	if (length < 0)
		out_of_memory();
	if ((size_t)length < sizeof(small))
		return arena_copy(arena, small, (size_t)length);

	text = allocate(arena, (size_t)length + 1);
	va_start(args, format);
	(void)vsnprintf(text, (size_t)length + 1, format, args);
	va_end(args);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){0};
}
