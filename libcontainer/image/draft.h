/*
 * A directory of the store for work in hand: an image that is being fetched, or trees that are
 * being deleted. Its owner keeps it locked, so one that is not locked was left by a process that
 * was killed, and anyone may clear it away.
 */
#pragma once

#include "image/shelf.h"

struct draft {
	const struct shelf *shelf; /* NULL until it is open */
	const char *name;	   /* relative to the store */
	const char *path;
	int dir;
};

/* An empty draft. Those who give the same reference take turns. */
int draft_open(const struct shelf *shelf, const char *reference, struct draft *draft,
	       struct error *err);

/* Removes it with all that is in it, and ends its lease of ids if it took one. */
void draft_close(struct draft *draft);

#define AUTO_DRAFT __attribute__((cleanup(draft_close)))

/* Clears away the drafts that have no owner. */
void drafts_sweep(const struct shelf *shelf);
