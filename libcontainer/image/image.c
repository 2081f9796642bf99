#include "image/image.h"

#include <unistd.h>

#include "base/fd.h"
#include "image/pull.h"
#include "image/stock.h"

void image_close(struct image *image)
{
	fd_close(&image->hold);
}

static int open_store(struct host *host, struct shelf *shelf, struct error *err)
{
	if (shelf_open(host, shelf, err) < 0)
		return -1;
	drafts_sweep(shelf);
	return 0;
}

/* Keeps a password in a mistaken reference out of logs. */
static int fail_for(const char *reference, struct error *err)
{
	const char *at = strchr(reference, '@');

	if (at && strstr(reference, "://") && strchr(at, '/'))
		reference = at + 1;
	return fail_context(err, "image \"%.300s\"", reference);
}

/* The error is IMAGE_UNKNOWN where it must be fetched. */
static int hold_named(const struct shelf *shelf, const struct pull_order *order,
		      struct image *image, struct error *err)
{
	const char *stamp = order->source.stamp;
	struct image_name name;

	if (!shelf_find_name(shelf, order->reference->name, &name) ||
	    (order->reference->kind == REFERENCE_LOCAL &&
	     !(stamp && text_equal(name.stamp, stamp))))
		return fail_code(err, IMAGE_UNKNOWN, "it is not stored; see `redoubt image pull`");
	return shelf_hold(shelf, name.digits, image, err);
}

/* Whoever had the draft before may have fetched the image. */
static int find_or_fetch(const struct shelf *shelf, const struct image_request *request,
			 const struct reference *reference, struct image *image, struct error *err)
{
	struct pull_order order = {reference, .shows_progress = request->shows_progress};
	bool is_local = reference->kind == REFERENCE_LOCAL;
	bool trusts_name = is_local || request->fetching != IMAGE_FETCH_NEWER;
	AUTO_DRAFT struct draft draft = {0};

	if (is_local && reference_examine(shelf->arena, reference, &order.source, err) < 0)
		return -1;
	if (trusts_name && hold_named(shelf, &order, image, err) == 0)
		return 0;
	if (trusts_name && (err->code != IMAGE_UNKNOWN || request->fetching == IMAGE_FETCH_NEVER))
		return -1;
	if (draft_open(shelf, reference->name, &draft, err) < 0)
		return -1;
	if (trusts_name && hold_named(shelf, &order, image, err) == 0)
		return 0;
	return pull_image(&draft, &order, image, err);
}

static int hold_stored(const struct shelf *shelf, const char *digits, struct image *image,
		       struct error *err)
{
	digits = shelf_complete(shelf, digits, err);
	return digits ? shelf_hold(shelf, digits, image, err) : -1;
}

int image_open(struct host *host, const struct image_request *request, struct image *image,
	       struct error *err)
{
	AUTO_SHELF struct shelf shelf = {0};
	struct reference reference;

	if (reference_parse(host->arena, request->reference, &reference, err) < 0 ||
	    open_store(host, &shelf, err) < 0 ||
	    (reference.kind == REFERENCE_STORED
		     ? hold_stored(&shelf, reference.name, image, err)
		     : find_or_fetch(&shelf, request, &reference, image, err)) < 0)
		return fail_for(request->reference, err);
	return 0;
}

static const char *pin_path(struct arena *arena, const char *holder)
{
	return arena_printf(arena, STOCK_PINS "/%s", shelf_hash(arena, holder));
}

int image_pin(const struct image *image, const char *holder, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	if (symlinkat(holder, image->hold, pin_path(&arena, holder)) < 0 && errno != EEXIST)
		return fail_errno(err, "pin the image %s", image->digest);
	return 0;
}

void image_unpin(struct host *host, const char *digest, const char *holder)
{
	const char *digits = text_after(digest, DIGEST_PREFIX);
	AUTO_SHELF struct shelf shelf = {0};
	struct error ignored;

	if (digits && digest_has_digits(digits, DIGEST_DIGITS) &&
	    shelf_open(host, &shelf, &ignored) == 0)
		unlinkat(shelf.dir,
			 arena_printf(host->arena, "%s/%s", shelf_tree(&shelf, digits),
				      pin_path(host->arena, holder)),
			 0);
}

int image_list(struct host *host, struct image_summaries *images, struct error *err)
{
	AUTO_SHELF struct shelf shelf = {0};
	AUTO_CLOSE int lock = open_store(host, &shelf, err) < 0 ? -1 : shelf_lock(&shelf, err);

	return lock < 0 ? -1 : stock_list(&shelf, images, err);
}

static int remove_named(const struct draft *draft, const char *reference, struct error *err)
{
	struct image_names names = {0};
	struct image_name name;

	if (!shelf_find_name(draft->shelf, reference, &name))
		return fail_code(err, IMAGE_UNKNOWN, "it is not stored; see `redoubt image list`");
	if (shelf_list_names(draft->shelf, &names, err) < 0)
		return -1;
	FOR_EACH(other, &names)
		if (text_equal(other->digits, name.digits) &&
		    !text_equal(other->reference, name.reference))
			return shelf_remove_name(draft->shelf, reference, err);
	if (stock_discard(draft, name.digits, err) < 0 && err->code != ENOENT)
		return -1;
	return shelf_remove_name(draft->shelf, reference, err);
}

/* The files go when the draft does, after the lock has. */
static int remove_locked(const struct shelf *shelf, const struct reference *reference,
			 struct error *err)
{
	AUTO_DRAFT struct draft draft = {0};
	AUTO_CLOSE int lock = -1;
	const char *digits;

	if (draft_open(shelf, reference->name, &draft, err) < 0)
		return -1;
	lock = shelf_lock(shelf, err);
	if (lock < 0)
		return -1;
	if (reference->kind != REFERENCE_STORED)
		return remove_named(&draft, reference->name, err);
	digits = shelf_complete(shelf, reference->name, err);
	return digits ? stock_discard(&draft, digits, err) : -1;
}

int image_remove(struct host *host, const char *reference, struct error *err)
{
	AUTO_SHELF struct shelf shelf = {0};
	struct reference parsed;

	if (reference_parse(host->arena, reference, &parsed, err) < 0 ||
	    open_store(host, &shelf, err) < 0 || remove_locked(&shelf, &parsed, err) < 0)
		return fail_for(reference, err);
	return 0;
}
