/* What is in the directory of one hold, which the caller has locked. For hold.c alone. */
#pragma once

#include "layer/lasting.h"
#include "layer/terms.h"

struct hold {
	struct arena arena;
	const char *path;
	int dir;
	struct hold_terms terms;
};

#define HOLD_NONE ((struct hold){.dir = -1})

void held_close(struct hold *hold);

#define AUTO_HOLD __attribute__((cleanup(held_close)))

/* 1 with the terms, and 0 where there are none yet. */
int held_read_terms(struct hold *hold, struct error *err);
int held_write_terms(struct hold *hold, struct error *err);

int held_attach(const struct hold *hold, enum hold_mount which, int tree, struct error *err);

int held_adopt(const struct hold *hold, struct error *err);

/* False where nothing is to be kept, or the container never got as far as having files. */
bool held_is_worth_saving(const struct hold *hold);

/* Fills in terms.upper. */
int held_save(const struct hold *hold, int layer, struct lasting_terms terms, struct error *err);

/* Leaves an upper layer that the container wrote as the engine expects it. `layer` may be -1. */
int held_hand_back(const struct hold *hold, int layer, struct error *err);

int held_unpin(const struct hold *hold, struct error *err);

/* Unmounts and removes all that is in the directory, and the layer's annex. */
int held_clear(struct hold *hold, struct error *err);
