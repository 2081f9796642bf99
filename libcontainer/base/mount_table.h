/* The kernel's mount table, as /proc/PID/mountinfo gives it. */
#pragma once

#include <sys/types.h>

#include "base/list.h"

struct mount_entry {
	uint64_t id; /* statx() gives it as stx_mnt_id */
	uint64_t parent_id;
	dev_t device;
	const char *root;  /* the directory of the file system that is mounted */
	const char *point; /* where it is mounted */
	const char *options;
	bool shared, slave;
	const char *type;
	const char *source;
	const char *super_options; /* still escaped: split it first, then mount_table_unescape() */
};

struct mount_table {
	LIST_OF(struct mount_entry);
};

/* Parses `text` in place, so the table points into it. */
int mount_table_parse(struct arena *arena, char *text, struct mount_table *table,
		      struct error *err);

/* The entry with that id, or NULL. */
const struct mount_entry *mount_table_find(const struct mount_table *table, uint64_t id);

/* Turns "\040" and its like into the bytes that they stand for, in place. Returns `text`. */
char *mount_table_unescape(char *text);
