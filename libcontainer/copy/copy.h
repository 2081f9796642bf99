/*
 * Copies of files and directory trees, either of which an adversary may have shaped and may still
 * be changing. Below the descriptors given, no symbolic link is followed, no mount is entered and
 * no device is copied. A tree of any depth takes a handful of descriptors and no stack.
 *
 * Holes, hard links, symbolic links and times are kept. Each file is written under another name and
 * then renamed, so it replaces an old one whole or not at all. Nothing is synced to disk.
 * An error's text begins with the path below the top. The caller must be single-threaded.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/list.h"

/* How the name of a file begins while it is written. */
#define COPY_DRAFT_PREFIX ".redoubt-"

struct owner {
	uid_t uid;
	gid_t gid;
};

/* Leaves what is made to the caller. */
#define OWNER_CALLER ((struct owner){(uid_t)-1, (gid_t)-1})

/* Files, known by their device and inode. */
struct inodes {
	LIST_OF(struct stat);

	/* Also a log, which is known by its name, since it can be rotated at any time; or NULL. */
	const char *log_name;
	struct stat log_directory;
};

enum copy_style {
	/*
	 * For files that pass between people who do not trust each other. New ones go to `owner`,
	 * without set-id bits and writable by nobody else. What was there keeps its owner and its
	 * permissions, and is an error if it is of another kind. FIFOs, sockets and symbolic links
	 * that could lead out of the tree are left out.
	 */
	COPY_PLAIN,

	/* Keeps owners, all mode bits, FIFOs, sockets and every symbolic link. */
	COPY_EXACT,

	/*
	 * As COPY_EXACT, and makes the destination equal to the source: what the source lacks is
	 * deleted, an entry of another kind is replaced, and files and directories keep their
	 * extended attributes, but for overlayfs's own and those that the destination cannot hold.
	 * An entry of equal kind, size, owner, mode and modification time is not touched.
	 */
	COPY_MIRROR,

	/*
	 * A mirror of an overlay's layer: whiteouts and overlayfs's attributes too. An attribute
	 * that is too large for the destination is left out with a warning, so that it costs no
	 * file.
	 */
	COPY_LAYER,
};

/* In the hooks, which may be NULL, `path` is relative to the top, as in "a/b". */
struct copy {
	enum copy_style style;
	struct owner owner;   /* for COPY_PLAIN */
	uint64_t byte_limit;  /* of data, or 0 for none; above it the error is EFBIG */
	unsigned depth_limit; /* of directories, or 0 for none; the error is ENAMETOOLONG */
	bool goes_on;	      /* past an entry that fails; the error is then the first one's */
	bool skips_mounts;    /* in either tree, as by `skip`; otherwise one is the error EXDEV */
	bool keeps_all_links; /* for COPY_PLAIN, where a symbolic link can lead to nothing better */

	/*
	 * Of the data that is written beyond what the source holds, or 0 for none: holes that must
	 * be filled, names of one file that must be copies, and what a file grows by while it is
	 * read. Above it the error is EFBIG.
	 */
	uint64_t surplus_limit;

	/* Where it can, write a file without a name, so that a kill leaves none. Needs /proc. */
	bool hides_drafts;

	/* For COPY_LAYER on one mount: link a file that is large, or has several names. */
	bool shares_files;

	/* Whether to leave an entry, and all below it, as it is in the destination. */
	bool (*skip)(void *context, const char *path);

	/* Whether a mirror must replace a regular file although it looks the same. */
	bool (*has_changed)(void *context, const char *path, const struct stat *source);

	/* Whether to pass over an entry that has failed, as if it had been skipped. */
	bool (*forgives)(void *context, const struct error *failure);

	/* Turns the source's owner into the destination's, where owners are kept. */
	struct owner (*map_owner)(void *context, struct owner source);

	/* The same for the ids in an extended attribute, in place. Returns the new size. */
	size_t (*map_attribute)(void *context, const char *name, void *value, size_t size);

	/* Hears of each entry that COPY_PLAIN leaves out. `what` completes "it is ...". */
	void (*left_out)(void *context, const char *path, const char *what);
	void *context;

	struct inodes spared; /* files of the destination that are never replaced */

	uint64_t bytes;	  /* copied so far */
	uint64_t surplus; /* so far */
};

static inline bool copy_mirrors(const struct copy *copy)
{
	return copy->style == COPY_MIRROR || copy->style == COPY_LAYER;
}

/*
 * Copies what is in the directory `from` into the directory `to`. Either may be an O_PATH
 * descriptor. Only a mirror gives `to` itself the attributes of `from`, unless it skips ".".
 */
int copy_contents(struct copy *copy, int from, int to, struct error *err);

/*
 * Copies `from`, which is open for reading, to the entry `name` of `dir`. A directory is merged
 * into one that is there. Anything else is read to its end, and becomes a regular file.
 */
int copy_as(struct copy *copy, int from, int dir, const char *name, struct error *err);

/* Removes the entry `name` of `dir` and all below it, with the same care. It may be missing. */
int copy_remove(int dir, const char *name, struct error *err);
