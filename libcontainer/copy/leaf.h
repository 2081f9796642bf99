/* Decides what becomes of an entry that is not a directory: left out, kept, linked or copied. */
#pragma once

#include "copy/entry.h"
#include "copy/walk.h"

int leaf_copy(struct walk *walk, struct copy_entry *entry, struct error *err);

/* Frees what the walk has noted about hard links. */
void leaf_forget_all(struct walk *walk);
