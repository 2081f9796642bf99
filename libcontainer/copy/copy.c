/* The walk over both trees, and their directories. */
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "copy/attributes.h"
#include "copy/below.h"
#include "copy/leaf.h"

enum { LONGEST_PATH_SHOWN = 200 };

static void set_path(struct walk *walk, const char *name)
{
	walk->path.length = walk->level->path_length;
	text_printf(&walk->path, "%s%s", walk->path.length && *name ? "/" : "", name);
}

static int fail_at_path(const struct walk *walk, struct error *err)
{
	if (!walk->path.length)
		return -1;
	return fail_context(err, "%.*s%s", LONGEST_PATH_SHOWN, walk->path.data,
			    walk->path.length > LONGEST_PATH_SHOWN ? "..." : "");
}

static bool is_skipped(const struct copy *copy, const char *path)
{
	return copy->skip && copy->skip(copy->context, path);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A mirror also visits the names that only the destination has: first, which makes room. */
static int list_names(struct walk *walk, int from, int to, struct strings *names, struct error *err)
{
	struct strings sources;
	struct strings targets;

	if (directory_list(&walk->arena, from, ".", &sources, err) < 0)
		return -1;
	if (!copy_mirrors(walk->copy)) {
		*names = sources;
		return 0;
	}
	if (directory_list(&walk->arena, to, ".", &targets, err) < 0)
		return -1;
	FOR_EACH(name, &targets)
		if (!sources.count ||
		    !bsearch(name, sources.items, sources.count, sizeof(*name), compare_names))
			strings_add(&walk->arena, names, *name);
	FOR_EACH(name, &sources)
		strings_add(&walk->arena, names, *name);
	return 0;
}

/* Makes the two directories the ones at hand. After a failure the walk stands where it stood. */
static int enter(struct walk *walk, int *from, int *to, const char *name, bool takes_attributes,
		 struct error *err)
{
	struct walk_level *level = arena_new(&walk->arena, struct walk_level);

	*level = (struct walk_level){.parent = walk->level,
				     .name = name,
				     .depth = walk->level ? walk->level->depth + 1 : 0,
				     .path_length = walk->path.length,
				     .takes_attributes = takes_attributes};
	if (fstat(*from, &level->source) < 0 || fstat(*to, &level->target) < 0)
		return fail_errno(err, "stat");
	if (list_names(walk, *from, *to, &level->names, err) < 0)
		return -1;
	fd_replace(&walk->from, fd_take(from));
	fd_replace(&walk->to, fd_take(to));
	walk->level = level;
	return 0;
}

/* Opens the destination's directory, after making it unless there is one. */
static int provide_directory(const struct copy *copy, const struct copy_entry *entry,
			     struct error *err)
{
	const mode_t mode = 0700 | (copy->style == COPY_PLAIN ? entry->source.st_mode & 0755 : 0);

	if (entry_check_kind(copy, entry, err) < 0)
		return -1;
	if (!S_ISDIR(entry->old.st_mode)) {
		if (entry->old.st_mode && copy_remove(entry->dir, entry->name, err) < 0)
			return -1;
		if (mkdirat(entry->dir, entry->name, mode) < 0)
			return fail_errno(err, "mkdir");
	}
	return below_open(entry->dir, entry->name, O_PATH | O_DIRECTORY, err);
}

static bool takes_attributes(const struct copy *copy, const struct copy_entry *entry)
{
	return copy->style != COPY_PLAIN || !entry->old.st_mode;
}

static int descend(struct walk *walk, const struct copy_entry *entry, struct error *err)
{
	const struct copy *copy = walk->copy;
	AUTO_CLOSE int from = -1;
	AUTO_CLOSE int to = -1;

	if (copy->depth_limit && walk->level->depth + 1 >= copy->depth_limit)
		return fail_code(err, ENAMETOOLONG, "more than %u directories deep",
				 copy->depth_limit);
	from = below_open(walk->from, entry->name, O_RDONLY | O_DIRECTORY, err);
	to = from < 0 ? -1 : provide_directory(copy, entry, err);
	return to < 0 ? -1
		      : enter(walk, &from, &to, entry->name, takes_attributes(copy, entry), err);
}

/* As in a copy of a bind into that bind. */
static bool is_destination(const struct walk *walk, const struct copy_entry *entry)
{
	const struct copy *copy = walk->copy;
	struct stat top;

	if (copy->style != COPY_PLAIN || !S_ISDIR(entry->source.st_mode) ||
	    fstat(walk->top, &top) < 0 || !is_same_inode(&top, &entry->source))
		return false;
	if (copy->left_out)
		copy->left_out(copy->context, walk->path.data, "the copy itself");
	return true;
}

static int visit(struct walk *walk, const char *name, struct error *err)
{
	struct copy_entry entry = {.dir = walk->to, .name = name};
	const struct copy *copy = walk->copy;

	set_path(walk, name);
	if (is_skipped(copy, walk->path.data))
		return 0;
	if (below_look(walk->from, name, &entry.source, err) < 0 ||
	    below_look(walk->to, name, &entry.old, err) < 0)
		return err->code == EXDEV && copy->skips_mounts ? 0 : -1;
	if (entry_is_spared(copy, &entry, walk->path.data) || is_destination(walk, &entry))
		return 0;
	if (!entry.source.st_mode)
		return copy_mirrors(copy) ? copy_remove(walk->to, name, err) : 0;
	entry.owner = copy_owner_for(copy, &entry.source);
	return S_ISDIR(entry.source.st_mode) ? descend(walk, &entry, err)
					     : leaf_copy(walk, &entry, err);
}

/* Comes last, since making entries changes a directory's time, and its mode may forbid it. */
static int finish_directory(struct walk *walk, struct error *err)
{
	const struct stat *source = &walk->level->source;
	const struct copy *copy = walk->copy;
	AUTO_CLOSE int from = -1;
	AUTO_CLOSE int to = -1;

	set_path(walk, "");
	if (!walk->level->takes_attributes)
		return 0;
	to = below_open(walk->to, ".", O_RDONLY | O_DIRECTORY, err);
	if (to < 0)
		return -1;
	if (copy_mirrors(copy)) {
		from = below_open(walk->from, ".", O_RDONLY | O_DIRECTORY, err);
		if (from < 0 || attributes_mirror_extended(copy, from, to, err) < 0)
			return -1;
	}
	if (attributes_set_access(to, copy_owner_for(copy, source),
				  copy->style == COPY_PLAIN ? NULL : &source->st_mode, err) < 0)
		return -1;
	return attributes_set_times(to, source, err);
}

/* If the way back is lost, the walk is over. */
static int ascend(struct walk *walk, struct error *err)
{
	struct walk_level *parent = walk->level->parent;
	AUTO_CLOSE int from = parent ? below_open_parent(walk->from, &parent->source, err) : -1;
	AUTO_CLOSE int to = from >= 0 ? below_open_parent(walk->to, &parent->target, err) : -1;
	int result = parent && to < 0 ? -1 : finish_directory(walk, err);

	walk->level = to < 0 ? NULL : parent;
	fd_replace(&walk->from, fd_take(&from));
	fd_replace(&walk->to, fd_take(&to));
	return result;
}

static int walk_to_end(struct walk *walk, struct error *err)
{
	int result = 0;

	while (walk->level && (result == 0 || walk->copy->goes_on)) {
		struct walk_level *level = walk->level;
		struct error failure;
		int step = level->next < level->names.count
				   ? visit(walk, level->names.items[level->next++], &failure)
				   : ascend(walk, &failure);

		if (step < 0)
			step = fail_at_path(walk, &failure);
		if (step < 0 && walk->copy->forgives &&
		    walk->copy->forgives(walk->copy->context, &failure))
			continue;
		if (step < 0 && result == 0) {
			*err = failure;
			result = -1;
		}
	}
	return result;
}

static int copy_directory(struct copy *copy, int source, int target, bool with_top,
			  struct error *err)
{
	struct walk walk = {.copy = copy, .from = -1, .to = -1, .top = target};
	AUTO_CLOSE int from = below_open(source, ".", O_PATH | O_DIRECTORY, err);
	AUTO_CLOSE int to = from < 0 ? -1 : below_open(target, ".", O_PATH | O_DIRECTORY, err);
	int result;

	walk.path.arena = &walk.arena;
	result = to < 0 || enter(&walk, &from, &to, ".", with_top, err) < 0
			 ? -1
			 : walk_to_end(&walk, err);
	fd_close(&walk.from);
	fd_close(&walk.to);
	leaf_forget_all(&walk);
	arena_free(&walk.arena);
	return result;
}

int copy_contents(struct copy *copy, int from, int to, struct error *err)
{
	return copy_directory(copy, from, to, copy_mirrors(copy) && !is_skipped(copy, "."), err);
}

int copy_as(struct copy *copy, int from, int dir, const char *name, struct error *err)
{
	struct copy_entry entry = {.dir = dir, .name = name};
	AUTO_CLOSE int to = -1;

	if (fstat(from, &entry.source) < 0)
		return fail_errno(err, "stat");
	if (below_look(dir, name, &entry.old, err) < 0)
		return -1;
	if (entry_is_spared(copy, &entry, name))
		return 0;
	entry.owner = copy_owner_for(copy, &entry.source);
	if (S_ISDIR(entry.source.st_mode)) {
		to = provide_directory(copy, &entry, err);
		return to < 0 ? -1
			      : copy_directory(copy, from, to, takes_attributes(copy, &entry), err);
	}
	entry.source.st_mode = S_IFREG | (entry.source.st_mode & 07777);
	return entry_check_kind(copy, &entry, err) < 0 ? -1
						       : entry_put_file(copy, &entry, from, err);
}
