/* The ends of a workspace's processes. Each takes a locked workspace, after opened_look(). */
#pragma once

#include "workspace/opened.h"

/* Freezes or thaws one that is awake, unless it is so already. */
int life_set_frozen(struct workspace *workspace, bool frozen, struct error *err);

/*
 * Saves its files, and then removes all else: also what is left of one that died or never woke. If
 * they cannot be saved, it stays as it was.
 */
int life_put_away(struct workspace *workspace, struct error *err);

/* The same without saving. */
int life_end(struct workspace *workspace, struct error *err);
