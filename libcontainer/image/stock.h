/* Which images are stored, who uses them, and which must go. All here needs the store's lock. */
#pragma once

#include "image/draft.h"

#define STOCK_PINS "pins"

int stock_list(const struct shelf *shelf, struct image_summaries *images, struct error *err);

/* Moves a tree into the draft, and forgets its names. The error for one in use is EBUSY. */
int stock_discard(const struct draft *draft, const char *digits, struct error *err);

/*
 * Discards the unused trees that were used least recently, until `bytes` more fit below `limit`.
 * If they cannot, it discards nothing, and the error is EDQUOT.
 */
int stock_make_room(const struct draft *draft, uint64_t bytes, uint64_t limit, struct error *err);
