/*
 * Memory that is freed all at once. A command, a config or a job lives in one arena, so nothing
 * inside it has an owner of its own.
 *
 * Allocation never returns NULL. Input is bounded before it is stored, so running out means that
 * the process itself cannot go on: the program's handler then reports it, undoes what it had
 * begun, and exits.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* All zeroes is an empty arena. */
struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left;
};

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed memory for `count` objects of `size` bytes. */
void *arena_array(struct arena *arena, size_t count, size_t size) NEVER_NULL;

#define arena_new(arena, type) ((type *)arena_array(arena, 1, sizeof(type)))

/* A copy of `size` bytes, followed by a NUL. */
void *arena_copy(struct arena *arena, const void *data, size_t size) NEVER_NULL;

char *arena_strdup(struct arena *arena, const char *text) NEVER_NULL;
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) NEVER_NULL;

/* Frees everything, and leaves the arena empty. */
void arena_free(struct arena *arena);

/* For a local arena: "AUTO_FREE struct arena scratch = {0};". */
#define AUTO_FREE __attribute__((cleanup(arena_free)))

/* Installs the handler, which must not return. Without one, running out aborts. */
void on_out_of_memory(void (*handler)(void));

_Noreturn void out_of_memory(void);
