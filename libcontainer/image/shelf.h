/*
 * The store's files. Version 1 of the format, below /var/lib/redoubt/images.v1 or
 * $XDG_DATA_HOME/redoubt/images.v1, which only its owner can enter:
 *
 *     trees/DIGITS/files/rootfs    an image's files
 *     trees/DIGITS/image.json      its record; the time of modification is that of its last use
 *     trees/DIGITS/pins/HASH       a symbolic link to a holder; it counts while it leads somewhere
 *     names/HASH                   a reference, the digits that it led to, and its source's stamp
 *     drafts/HASH/                 what is on its way in or out; see image/draft.h
 *
 * A tree comes and goes whole, by a rename. A shared flock() on it holds it. An exclusive one on
 * the top orders those who add or remove trees and names; a reader needs none.
 */
#pragma once

#include "image/image.h"

#define SHELF_FILES "files"
#define SHELF_ROOTFS SHELF_FILES "/rootfs"

struct shelf {
	struct host *host;
	struct arena *arena;
	const char *path;
	int dir;
};

/* Makes the store where it is missing. */
int shelf_open(struct host *host, struct shelf *shelf, struct error *err);
void shelf_close(struct shelf *shelf);

#define AUTO_SHELF __attribute__((cleanup(shelf_close)))

/* Returns a descriptor. The lock lasts until that is closed. */
int shelf_lock(const struct shelf *shelf, struct error *err);

/* Whether the descriptor is still what lies at that path in the store. */
bool shelf_still_has(const struct shelf *shelf, const char *path, int fd);

/* A file name for any text. */
const char *shelf_hash(struct arena *arena, const char *text) NEVER_NULL;

const char *shelf_tree(const struct shelf *shelf, const char *digits) NEVER_NULL;

/* Holds a tree and reads its record. The error for one that is missing is IMAGE_UNKNOWN. */
int shelf_hold(const struct shelf *shelf, const char *digits, struct image *image,
	       struct error *err);

/* The record of the tree that is open as `tree`. Reading also tells when it was last used. */
int shelf_write_record(struct arena *arena, int tree, const struct image *image, struct error *err);
int shelf_read_record(struct arena *arena, int tree, struct image *image, time_t *last_used,
		      struct error *err);

/* All the digits of the one tree that begins with those. The error may be IMAGE_UNKNOWN. */
const char *shelf_complete(const struct shelf *shelf, const char *digits, struct error *err);

struct image_name {
	const char *reference;
	const char *digits;
	const char *stamp; /* or NULL */
};

struct image_names {
	LIST_OF(struct image_name);
};

/* A name that cannot be read is missing: it says only what can be found out again. */
bool shelf_find_name(const struct shelf *shelf, const char *reference, struct image_name *name);
int shelf_list_names(const struct shelf *shelf, struct image_names *names, struct error *err);

/* These two need the lock. */
int shelf_set_name(const struct shelf *shelf, const struct image_name *name, struct error *err);
int shelf_remove_name(const struct shelf *shelf, const char *reference, struct error *err);
