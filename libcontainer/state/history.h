/*
 * A small history of containers that are gone, shared by every --root of the host. It has a ring of
 * files for each kind of entry, so that many quiet containers push out none that had trouble.
 * Version 1:
 *
 *     SHARED/history.v1/RING.N    one entry; N counts from 0 to the ring's size
 *     SHARED/history.v1/turns     for each ring, how many entries it was ever given
 *
 * Nobody waits for a lock. So an entry may be cut short, which its reader must notice.
 */
#pragma once

#include "base/text.h"

enum history_ring { HISTORY_QUIET, HISTORY_TROUBLED, HISTORY_LEARNED, HISTORY_RINGS };

/* The most that an entry of that ring may have. */
size_t history_entry_bytes(enum history_ring ring);

/* Writes it over the ring's oldest. */
int history_add(const char *shared_directory, enum history_ring ring, const struct text *entry,
		struct error *err);

/* Adds every entry to `entries`, in no order. */
int history_read(struct arena *arena, const char *shared_directory, struct strings *entries,
		 struct error *err);
