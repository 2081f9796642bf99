/* Users of an image, from its /etc/passwd and /etc/group, which are hostile. */
#pragma once

#include <stdint.h>

#include "base/list.h"

struct account {
	uint32_t uid, gid;
	struct {
		LIST_OF(uint32_t);
	} groups;	  /* the supplementary ones */
	const char *name; /* NULL for a uid that the image does not list */
	const char *home; /* "/" for such a one */
};

/*
 * Looks up "USER[:GROUP]", each a name or a number, below the directory `root`, as Docker does: a
 * number need not be listed, and naming a group leaves out the supplementary ones. NULL stands for
 * root. The error for an unknown name is ENOENT.
 */
int account_find(struct arena *arena, int root, const char *user, struct account *account,
		 struct error *err);
