/*
 * Where a container has written to its root, as its files show afterwards. The tree is the
 * container's work, and so hostile: no link is followed, no mount entered, and the search is
 * bounded. It changes nothing, not even an access time.
 */
#pragma once

#include "json/schema.h"

/* What the files in a place seem to be, by their paths and modes. */
enum {
	WRITTEN_CACHE = 1 << 0, /* or temporary: the program can make them again */
	WRITTEN_LOG = 1 << 1,
	WRITTEN_SETTINGS = 1 << 2,
	WRITTEN_PROGRAM = 1 << 3,
	WRITTEN_DATA = 1 << 4, /* all others */
};

/*
 * A directory that was changed, or in which something was made, changed or removed. One with a
 * great many such below it stands for them.
 */
struct written {
	const char *path;
	bool is_new;	/* the container made it, and the figures are for all that is below it */
	uint32_t kinds; /* 0 where no file is left */
	uint64_t bytes, files;
};

/* Two directories that a file was renamed or linked between, which takes one mount. */
struct move {
	const char *from, *to;
};

struct moves {
	LIST_OF(struct move);
};

struct writes {
	struct {
		LIST_OF(struct written);
	} places;
	struct moves moves;
	bool cut; /* there are more, past a bound of the search */
};

extern const struct json_type writes_type;

struct writes_search {
	const char *tree;     /* an overlay's upper directory, or else the whole root */
	struct strings lower; /* that overlay's other layers, topmost first */

	/* A time of day in nanoseconds; what is older does not count. A whole root needs one. */
	uint64_t since;

	/* Mount points. Neither they count, nor a directory that was made only to hold them. */
	struct strings passed_over;
};

extern const struct json_type writes_search_type;

/* Adds to `writes`. */
int writes_find(struct arena *arena, const struct writes_search *search, struct writes *writes,
		struct error *err);

/* Adds what the files cannot show: a move, or with one directory twice, a write that was tried. */
void writes_add_attempt(struct arena *arena, struct writes *writes, struct move move);
