#include "layer/writes_advice.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/path.h"
#include "policy/policy.h"

#define RUN_SHARE 16 /* /run gets that part of scratch space; see rootfs/scratch.c */

static bool lies_below_any(const char *path, const struct strings *tops)
{
	FOR_EACH(top, tops)
		if (path_below(path, *top))
			return true;
	return false;
}

static bool is_scratch(const char *path, const struct policy *base)
{
	return lies_below_any(path, &base->scratch.paths) ||
	       lies_below_any(path, &base->scratch.extra_paths);
}

/* JSON has no way to spell a name that is not UTF-8, and gives U+FFFD for it. */
static bool can_be_spelled(const char *path)
{
	size_t length = 1;

	for (const char *rest = path; *rest && length; rest += length)
		length = utf8_character_length(rest, strlen(rest));
	return length && !strstr(path, "\uFFFD");
}

/* Making a directory is a write to its parent, but the root is not opened for that. */
static struct written directory_for(struct arena *arena, struct written place)
{
	if (place.is_new && !text_equal(path_parent(arena, place.path), "/")) {
		place.path = path_parent(arena, place.path);
		place.is_new = false;
	}
	while (!can_be_spelled(place.path))
		place.path = path_parent(arena, place.path);
	return place;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct written *)left)->path, ((const struct written *)right)->path);
}

static struct written *find_above(const struct writes *writes, const char *path)
{
	FOR_EACH(place, &writes->places)
		if (path_below(path, place->path))
			return place;
	return NULL;
}

static const char *common_directory(struct arena *arena, struct move move)
{
	const char *path = move.from;

	while (!path_below(move.to, path))
		path = path_parent(arena, path);
	return path;
}

/*
 * Each scratch directory is a mount, so a move takes one that has both its ends. The root is not
 * opened for that, nor for a move from a place such as /tmp, where programs expect to have to copy.
 */
static void add_move(struct arena *arena, struct move move, const struct policy *base,
		     struct writes *each, struct moves *split)
{
	const char *common = common_directory(arena, move);

	if (is_scratch(common, base))
		return;
	if (!strcmp(common, "/") || is_scratch(move.from, base) || is_scratch(move.to, base))
		*list_add(arena, split) = move;
	else
		*list_add(arena, &each->places) = directory_for(arena, (struct written){common});
}

struct writes writes_needed(struct arena *arena, const struct writes *writes,
			    const struct policy *base)
{
	struct writes each = {0};
	struct writes needed = {.cut = writes->cut};

	FOR_EACH(place, &writes->places)
		if (!is_scratch(place->path, base))
			*list_add(arena, &each.places) = directory_for(arena, *place);
	FOR_EACH(move, &writes->moves)
		add_move(arena, *move, base, &each, &needed.moves);
	if (each.places.items)
		qsort(each.places.items, each.places.count, sizeof(struct written), compare_paths);
	FOR_EACH(place, &each.places) {
		struct written *above = find_above(&needed, place->path);

		if (!above) {
			*list_add(arena, &needed.places) = *place;
			continue;
		}
		above->kinds |= place->kinds;
		above->bytes += place->bytes;
		above->files += place->files;
	}
	return needed;
}

void writes_merge(struct arena *arena, struct writes *writes, const struct writes *more)
{
	FOR_EACH(place, &more->places)
		*list_add(arena, &writes->places) = *place;
	FOR_EACH(move, &more->moves)
		*list_add(arena, &writes->moves) = *move;
}

/* With a quarter to spare, for the part of the cap that is held back and for the next run. */
static uint64_t room_for(const struct writes *writes)
{
	uint64_t in_run = 0, elsewhere = 0;

	FOR_EACH(place, &writes->places)
		*(path_below(place->path, "/run") ? &in_run : &elsewhere) +=
			MAX(place->bytes, place->files * SCRATCH_BYTES_PER_INODE);
	return MAX(in_run * RUN_SHARE, elsewhere) / 4 * 5;
}

void writes_advise_paths(struct arena *arena, const struct writes *writes,
			 const struct policy *base, struct advice *advice)
{
	struct writes needed = writes_needed(arena, writes, base);

	FOR_EACH(place, &needed.places)
		if (text_equal(place->path, "/"))
			advice_set(arena, advice, "rootfs", "as-configured",
				   "it writes to the root directory itself");
		else
			advice_list(arena, advice, "scratch.extra_paths", place->path,
				    arena_printf(arena, "it writes %s there",
						 written_describe(arena, place)));
}

void writes_advise_size(struct arena *arena, const struct writes *writes, const struct policy *base,
			struct advice *advice)
{
	struct writes needed = writes_needed(arena, writes, base);
	uint64_t room = room_for(writes);
	uint64_t mebibytes = 1;

	if (room <= base->scratch.bytes || find_above(&needed, "/"))
		return;
	while (mebibytes <= (room - 1) / MIB)
		mebibytes *= 2;
	advice_set(arena, advice, "scratch.size", arena_printf(arena, "%" PRIu64 "MiB", mebibytes),
		   "its files need more room, which is taken from memory");
}

void writes_advise(struct arena *arena, const struct writes *writes, const struct policy *base,
		   struct advice *advice)
{
	writes_advise_paths(arena, writes, base, advice);
	writes_advise_size(arena, writes, base, advice);
}

const char *written_describe(struct arena *arena, const struct written *place)
{
	static const struct named_value kinds[] = {
		{"data", WRITTEN_DATA},		{"programs", WRITTEN_PROGRAM},
		{"settings", WRITTEN_SETTINGS}, {"logs", WRITTEN_LOG},
		{"a cache", WRITTEN_CACHE},	{0},
	};
	struct strings names = {0};

	for (const struct named_value *kind = kinds; kind->name; kind++)
		if (place->kinds & (uint32_t)kind->value)
			strings_add(arena, &names, kind->name);
	return names.count ? text_join(arena, &names, " and ") : "nothing that lasts";
}

bool written_is_systems(const struct written *place)
{
	static const char *const tops[] = {"/bin", "/etc",  "/lib", "/lib64",
					   "/opt", "/sbin", "/usr"};

	for (size_t i = 0; i < ARRAY_SIZE(tops); i++)
		if (path_below(place->path, tops[i]))
			return true;
	return false;
}
