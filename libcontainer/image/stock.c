#include "image/stock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "image/reference.h"

/* A holder that cannot be looked at may still be there. */
static int find_holders(struct arena *arena, int tree, struct strings *holders, struct error *err)
{
	struct strings pins;

	if (directory_list(arena, tree, STOCK_PINS, &pins, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	FOR_EACH(pin, &pins) {
		const char *holder =
			link_read(arena, tree, arena_printf(arena, STOCK_PINS "/%s", *pin));

		if (holder && (access(holder, F_OK) == 0 || errno != ENOENT))
			strings_add(arena, holders, holder);
	}
	return 0;
}

/* Returns the tree, which nobody can hold until it is closed unless somebody does already. */
static int examine(const struct shelf *shelf, const char *digits, struct image_summary *summary,
		   struct error *err)
{
	const char *path = shelf_tree(shelf, digits);
	AUTO_CLOSE int tree = openat(shelf->dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct image record = IMAGE_NONE;
	struct error damage;

	if (tree < 0)
		return fail_errno(err, "open %s/%s", shelf->path, path);
	*summary = (struct image_summary){
		.digest = arena_printf(shelf->arena, DIGEST_PREFIX "%s", digits),
		.is_held = flock(tree, LOCK_EX | LOCK_NB) < 0,
	};
	shelf_read_record(shelf->arena, tree, &record, &summary->last_used, &damage);
	summary->bytes = record.bytes;
	return find_holders(shelf->arena, tree, &summary->holders, err) < 0 ? -1 : fd_take(&tree);
}

static int latest_first(const void *first, const void *second)
{
	const struct image_summary *a = first, *b = second;

	if (a->last_used == b->last_used)
		return strcmp(a->digest, b->digest);
	return a->last_used < b->last_used ? 1 : -1;
}

int stock_list(const struct shelf *shelf, struct image_summaries *images, struct error *err)
{
	struct image_summaries found = {0};
	struct image_names names = {0};
	struct strings trees;

	if (directory_list(shelf->arena, shelf->dir, "trees", &trees, err) < 0 ||
	    shelf_list_names(shelf, &names, err) < 0)
		return -1;
	FOR_EACH(digits, &trees) {
		struct image_summary *summary = list_add(shelf->arena, &found);
		AUTO_CLOSE int tree = examine(shelf, *digits, summary, err);

		if (tree < 0)
			return -1;
		FOR_EACH(name, &names)
			if (text_equal(name->digits, *digits))
				strings_add(shelf->arena, &summary->references, name->reference);
	}
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), latest_first);
	*images = found;
	return 0;
}

int stock_discard(const struct draft *draft, const char *digits, struct error *err)
{
	const struct shelf *shelf = draft->shelf;
	struct image_names names = {0};
	struct image_summary summary;
	AUTO_CLOSE int tree = examine(shelf, digits, &summary, err);

	if (tree < 0 || shelf_list_names(shelf, &names, err) < 0)
		return -1;
	if (summary.holders.count)
		return fail_code(err, EBUSY, "it is in use by %s%s", summary.holders.items[0],
				 summary.holders.count > 1 ? " and others" : "");
	if (summary.is_held)
		return fail_code(err, EBUSY, "it is in use by a running process");
	FOR_EACH(name, &names)
		if (text_equal(name->digits, digits) &&
		    shelf_remove_name(shelf, name->reference, err) < 0)
			return -1;
	if (renameat(shelf->dir, shelf_tree(shelf, digits), draft->dir, digits) < 0)
		return fail_errno(err, "remove %s", summary.digest);
	return 0;
}

static int fail_full(struct arena *arena, uint64_t bytes, uint64_t limit, struct error *err)
{
	return fail_code(
		err, EDQUOT,
		"its %ju MiB do not fit beside the images in use, within the store's limit "
		"of %s; see image_store in redoubt-image(8)",
		(uintmax_t)((bytes + MIB - 1) / MIB), format_size(arena, limit));
}

int stock_make_room(const struct draft *draft, uint64_t bytes, uint64_t limit, struct error *err)
{
	struct image_summaries images;
	uint64_t all = bytes;
	uint64_t needed = bytes;

	if (stock_list(draft->shelf, &images, err) < 0)
		return -1;
	FOR_EACH(image, &images) {
		all += image->bytes;
		needed += image->is_held || image->holders.count ? image->bytes : 0;
	}
	for (size_t i = images.count; i-- && all > limit && needed <= limit;) {
		const struct image_summary *image = &images.items[i];

		if (stock_discard(draft, image->digest + strlen(DIGEST_PREFIX), err) == 0)
			all -= image->bytes;
		else if (err->code != EBUSY)
			return -1;
	}
	return all > limit ? fail_full(draft->shelf->arena, bytes, limit, err) : 0;
}
