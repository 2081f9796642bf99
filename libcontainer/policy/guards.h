/* The places of the host that are kept from containers, and which binds each of them forbids. */
#pragma once

#include "policy/contents.h"
#include "policy/policy.h"

/* A guarded path forbids a bind... */
enum guard_rule {
	GUARD_WHOLE = 1 << 0,	     /* of itself, or of what contains it */
	GUARD_INSIDE = 1 << 1,	     /* of anything below it */
	GUARD_CHILDREN = 1 << 2,     /* of what is directly in it */
	GUARD_WRITES = 1 << 3,	     /* that is writable, and reaches any part of it */
	GUARD_WRITES_WHOLE = 1 << 4, /* that is writable, and is it or contains it */
	GUARD_FILE = 1 << 5,	     /* of itself, unless it is a directory */
	GUARD_PROGRAM = 1 << 6,	     /* of a rootfs that contains it */
};

/* These change how the rules apply. */
enum guard_manner {
	GUARD_BUT_READABLE = 1 << 8, /* a part that may be read, whatever the later parts say */
	GUARD_EACH_CHILD = 1 << 9,   /* the rules and parts are those of each of its children too */
	GUARD_ITS_MOUNTS = 1 << 10,  /* the mounts below it are guarded under their other names */
	GUARD_OWN_FILES = 1 << 11,   /* the mounts below it are no part of it */
	GUARD_TREE = 1 << 12,	     /* it could serve as a rootfs, so it is always looked up */
	GUARD_BINDS_ONLY = 1 << 13,  /* a part that does not forbid a rootfs */
};

struct guard {
	const char *name; /* a path, or words */
	unsigned rules;
	/* Rules for paths below it. A name is a list of relative patterns, with spaces between. */
	const struct named_value *parts;
	struct place place;
};

struct guards {
	LIST_OF(struct guard);
};

/* Without binds only the rootfs is to be judged, which takes fewer looks at the host. */
int guards_find(const struct locator *locator, const struct host *host,
		const struct runtime_paths *paths, const struct spec *spec,
		const struct bind_findings *binds, struct guards *guards, struct error *err);
