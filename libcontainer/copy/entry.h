/* One entry of the destination that is not a directory: made as a draft, and renamed into place. */
#pragma once

#include "copy/copy.h"

struct copy_entry {
	struct stat source;
	struct owner owner; /* for the new entry, unless it inherits the old one's */
	int dir;	    /* where it goes */
	const char *name;
	struct stat old; /* what is there now; the mode is 0 where nothing is */
};

/* Only a mirror replaces one kind with another. For the rest that is the error EEXIST. */
int entry_check_kind(const struct copy *copy, const struct copy_entry *entry, struct error *err);

/* Whether the old entry is one of those that are spared. Tells the hook if so. */
bool entry_is_spared(const struct copy *copy, const struct copy_entry *entry, const char *path);

/* A regular file with what `from` holds. */
int entry_put_file(struct copy *copy, const struct copy_entry *entry, int from, struct error *err);

/* A symbolic link to `target`, or without one a FIFO or a socket. */
int entry_put_node(const struct copy_entry *entry, const char *target, struct error *err);

/* Another name for the entry `name` of `dir`. */
int entry_put_hard_link(const struct copy_entry *entry, int dir, const char *name,
			struct error *err);
