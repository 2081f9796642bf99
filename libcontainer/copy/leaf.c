#include "copy/leaf.h"

#include <limits.h>
#include <search.h>

#include "base/fd.h"
#include "base/file.h"
#include "copy/attributes.h"
#include "copy/below.h"
#include "copy/data.h"

enum { LARGEST_COPY_IN_LAYER = 1 << 20 };

/* A file, and where the first of its names lies in the destination. */
struct known_inode {
	dev_t device;
	ino_t inode;
	const struct walk_level *level;
	const char *name;
};

static int compare_inodes(const void *left, const void *right)
{
	const struct known_inode *a = left;
	const struct known_inode *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

static const struct known_inode *recall(void *const *known, const struct stat *status)
{
	const struct known_inode key = {status->st_dev, status->st_ino};
	const struct known_inode *const *found = tfind(&key, known, compare_inodes);

	return found ? *found : NULL;
}

static void remember(struct walk *walk, void **known, const struct stat *status, const char *name)
{
	const struct known_inode inode = {status->st_dev, status->st_ino, walk->level, name};

	if (status->st_nlink > 1 &&
	    !tsearch(arena_copy(&walk->arena, &inode, sizeof(inode)), known, compare_inodes))
		out_of_memory();
}

static void leave_to_arena(void *inode)
{
	(void)inode;
}

void leaf_forget_all(struct walk *walk)
{
	tdestroy(walk->linked_sources, leave_to_arena);
	tdestroy(walk->kept_targets, leave_to_arena);
}

/* Goes down from the top of the destination, in steps as long as the kernel takes them. */
static int open_level(const struct walk *walk, const struct walk_level *level, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const unsigned depth = level->depth;
	const char **names = arena_array(&arena, depth + 1, sizeof(*names));
	AUTO_CLOSE int dir = -1;
	unsigned done = 0;

	for (; level->parent; level = level->parent)
		names[level->depth - 1] = level->name;
	do {
		struct text step = {.arena = &arena};

		text_add(&step, ".");
		while (done < depth && step.length < PATH_MAX - NAME_MAX - 2)
			text_printf(&step, "/%s", names[done++]);
		fd_replace(&dir, below_open(dir < 0 ? walk->top : dir, step.data,
					    O_PATH | O_DIRECTORY, err));
	} while (dir >= 0 && done < depth);
	return fd_take(&dir);
}

static int link_to_first(const struct walk *walk, const struct copy_entry *entry,
			 const struct known_inode *first, struct error *err)
{
	AUTO_CLOSE int dir = open_level(walk, first->level, err);
	struct stat status;

	if (dir < 0 || below_look(dir, first->name, &status, err) < 0)
		return -1;
	if (is_same_inode(&status, &entry->old))
		return 0;
	if (walk->copy->style == COPY_PLAIN && entry->old.st_mode &&
	    (status.st_mode != entry->old.st_mode || status.st_uid != entry->old.st_uid ||
	     status.st_gid != entry->old.st_gid))
		return fail_code(err, EPERM, "the old file has another owner or mode");
	return entry_put_hard_link(entry, dir, first->name, err);
}

/*
 * A link's own parents are real directories, so its leading ".." can be counted. One that follows
 * a name cannot, since that name may be a link too.
 */
static bool stays_inside(const char *target, unsigned depth)
{
	AUTO_FREE struct arena arena = {0};
	struct strings parts = text_split(&arena, target, "/");

	FOR_EACH(part, &parts) {
		if (text_equal(*part, "..")) {
			if (depth-- == 0)
				return false;
		} else if (!text_equal(*part, ".")) {
			depth = 0;
		}
	}
	return target[0] != '/';
}

static bool is_left_out(const struct walk *walk, const struct stat *source, const char *target)
{
	const mode_t mode = source->st_mode;

	if (walk->copy->style == COPY_LAYER && S_ISCHR(mode) && !source->st_rdev)
		return false; /* a whiteout */

	/* A copy of a device would work where the original's mount is nodev. */
	if (walk->copy->style != COPY_PLAIN)
		return S_ISCHR(mode) || S_ISBLK(mode);
	if (S_ISREG(mode) ||
	    (target && (walk->copy->keeps_all_links || stays_inside(target, walk->level->depth))))
		return false;
	if (walk->copy->left_out)
		walk->copy->left_out(walk->copy->context, walk->path.data,
				     target ? "a symbolic link that may lead out of the tree"
					    : "neither a file, a directory nor a symbolic link");
	return true;
}

static bool is_mirrored_already(const struct walk *walk, const struct copy_entry *entry,
				const char *target)
{
	AUTO_FREE struct arena arena = {0};
	const struct stat *source = &entry->source;
	const struct stat *old = &entry->old;
	const struct copy *copy = walk->copy;

	if (!copy_mirrors(copy) || old->st_mode != source->st_mode ||
	    old->st_size != source->st_size || old->st_uid != entry->owner.uid ||
	    old->st_gid != entry->owner.gid || !is_same_mtime(old, source))
		return false;

	/* Two files of the source must not stay two names of one. */
	if (recall(&walk->kept_targets, old))
		return false;
	if (target)
		return text_equal(target, link_read(&arena, entry->dir, entry->name));
	return !S_ISREG(source->st_mode) || !copy->has_changed ||
	       !copy->has_changed(copy->context, walk->path.data, source);
}

static int put_file(struct walk *walk, struct copy_entry *entry, struct error *err)
{
	AUTO_CLOSE int from =
		below_open(walk->from, entry->name, O_RDONLY | O_NONBLOCK | O_NOCTTY, err);
	struct stat opened;

	if (from < 0)
		return -1;
	if (fstat(from, &opened) < 0 || !S_ISREG(opened.st_mode))
		return fail_code(err, ESTALE, "the file was replaced meanwhile");
	entry->source = opened;
	entry->owner = copy_owner_for(walk->copy, &opened);
	return entry_put_file(walk->copy, entry, from, err);
}

/* Where the destination takes no more hard links, or none at all, a copy will do. */
static bool cannot_link(const struct error *err)
{
	return err->code == EPERM || err->code == EMLINK || err->code == ENOTSUP;
}

/* A link shows in the file's count of names, which is worth a small copy to avoid. */
static bool is_shared_with_source(const struct copy *copy, const struct stat *source)
{
	return copy->shares_files &&
	       (S_ISCHR(source->st_mode) || S_ISBLK(source->st_mode) || source->st_nlink > 1 ||
		source->st_size > LARGEST_COPY_IN_LAYER);
}

int leaf_copy(struct walk *walk, struct copy_entry *entry, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const mode_t mode = entry->source.st_mode;
	const struct known_inode *first = recall(&walk->linked_sources, &entry->source);
	const char *target = S_ISLNK(mode) ? link_read(&arena, walk->from, entry->name) : NULL;
	/* An old file that keeps its own owner and mode cannot share another's. */
	const bool may_link = first && (walk->copy->style != COPY_PLAIN || !entry->old.st_mode ||
					entry->old.st_nlink != 1);

	if (S_ISLNK(mode) && !target)
		return fail_errno(err, "read the link");
	if (is_shared_with_source(walk->copy, &entry->source))
		return entry_put_hard_link(entry, walk->from, entry->name, err);
	if (is_left_out(walk, &entry->source, target))
		return copy_mirrors(walk->copy) ? copy_remove(entry->dir, entry->name, err) : 0;
	if (entry_check_kind(walk->copy, entry, err) < 0)
		return -1;
	if (may_link && link_to_first(walk, entry, first, err) == 0)
		return 0;
	if ((may_link && !cannot_link(err)) ||
	    (first && data_count_repeat(walk->copy, &entry->source, err) < 0))
		return -1;

	/* The names that follow are then this copy's, and not one more copy each. */
	if (may_link && err->code == EMLINK)
		tdelete(first, &walk->linked_sources, compare_inodes);
	if (is_mirrored_already(walk, entry, target))
		remember(walk, &walk->kept_targets, &entry->old, entry->name);
	else if ((S_ISREG(mode) ? put_file(walk, entry, err) : entry_put_node(entry, target, err)) <
		 0)
		return -1;
	remember(walk, &walk->linked_sources, &entry->source, entry->name);
	return 0;
}
