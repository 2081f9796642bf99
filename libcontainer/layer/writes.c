#include "layer/writes.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"

enum { MAX_ENTRIES = 1000000, MAX_DEPTH = 64, MAX_PLACES = 1024, MAX_PATH_BYTES = 16 << 20 };

#define BENEATH (RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV)

static const struct json_field written_fields[] = {
	JSON_FIELD(struct written, path, "path", json_string, JSON_REQUIRED),
	JSON_FIELD(struct written, is_new, "new", json_bool),
	JSON_FIELD(struct written, kinds, "kinds", json_u32),
	JSON_FIELD(struct written, bytes, "bytes", json_u64),
	JSON_FIELD(struct written, files, "files", json_u64),
	{0},
};
static const struct json_type written_type = JSON_STRUCT(struct written, written_fields);
static const struct json_type places_type = JSON_LIST(written_type);
static const struct json_field move_fields[] = {
	JSON_FIELD(struct move, from, "from", json_string, JSON_REQUIRED),
	JSON_FIELD(struct move, to, "to", json_string, JSON_REQUIRED),
	{0},
};
static const struct json_type move_type = JSON_STRUCT(struct move, move_fields);
static const struct json_type moves_type = JSON_LIST(move_type);
static const struct json_field writes_fields[] = {
	JSON_FIELD(struct writes, places, "places", places_type),
	JSON_FIELD(struct writes, moves, "moves", moves_type),
	JSON_FIELD(struct writes, cut, "cut", json_bool),
	{0},
};
const struct json_type writes_type = JSON_STRUCT(struct writes, writes_fields);

static const struct json_field search_fields[] = {
	JSON_FIELD(struct writes_search, tree, "tree", json_string, JSON_REQUIRED),
	JSON_FIELD(struct writes_search, lower, "lower", json_strings),
	JSON_FIELD(struct writes_search, since, "since", json_u64),
	JSON_FIELD(struct writes_search, passed_over, "passed_over", json_strings),
	{0},
};
const struct json_type writes_search_type = JSON_STRUCT(struct writes_search, search_fields);

/* The first row whose text is in a file's path decides. A "/" is added to the path's end. */
static const struct named_value signs[] = {
	{"/etc/", WRITTEN_SETTINGS},
	{"cache/", WRITTEN_CACHE},
	{"caches/", WRITTEN_CACHE},
	{"/__pycache__/", WRITTEN_CACHE},
	{".pyc/", WRITTEN_CACHE},
	{"/tmp/", WRITTEN_CACHE},
	{".tmp/", WRITTEN_CACHE},
	{"/temp/", WRITTEN_CACHE},
	{"/run/", WRITTEN_CACHE},
	{".pid/", WRITTEN_CACHE},
	{".lock/", WRITTEN_CACHE},
	{"/.npm/", WRITTEN_CACHE},
	{"/apt/lists/", WRITTEN_CACHE},
	{"/log/", WRITTEN_LOG},
	{"/logs/", WRITTEN_LOG},
	{".log/", WRITTEN_LOG},
	{"/.config/", WRITTEN_SETTINGS},
	{".conf/", WRITTEN_SETTINGS},
	{"/bin/", WRITTEN_PROGRAM},
	{"/sbin/", WRITTEN_PROGRAM},
	{"/usr/lib/", WRITTEN_PROGRAM},
	{"/usr/local/lib/", WRITTEN_PROGRAM},
	{"/usr/share/doc/", WRITTEN_PROGRAM},
	{"/usr/share/man/", WRITTEN_PROGRAM},
	{"/node_modules/", WRITTEN_PROGRAM},
	{"/site-packages/", WRITTEN_PROGRAM},
	{0},
};

struct sweep {
	struct arena *arena;
	const struct writes_search *search;
	struct writes *writes;
	struct text path; /* of what is being looked at, with a "/" at its end */
	size_t entries, path_bytes;
};

/* What one directory holds. */
struct contents {
	struct written changed;
	size_t entries, mount_points, new_directories;
};

static uint32_t kind_of(const char *path, mode_t mode)
{
	if (!S_ISREG(mode))
		return 0;
	for (const struct named_value *sign = signs; sign->name; sign++)
		if (strcasestr(path, sign->name))
			return (uint32_t)sign->value;
	return mode & S_IXUSR ? WRITTEN_PROGRAM : WRITTEN_DATA;
}

static bool is_recent(const struct sweep *sweep, struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec >= sweep->search->since;
}

static bool is_passed_over(const struct sweep *sweep)
{
	FOR_EACH(point, &sweep->search->passed_over)
		if (text_equal(text_after(sweep->path.data, *point), "/"))
			return true;
	return false;
}

/* Whether the image has the directory that is being looked at, and how. */
static bool find_in_image(const struct sweep *sweep, struct stat *status)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, ".%s", sweep->path.data);

	FOR_EACH(lower, &sweep->search->lower) {
		AUTO_CLOSE int layer = open(*lower, O_PATH | O_DIRECTORY | O_CLOEXEC);
		AUTO_CLOSE int found =
			layer < 0 ? -1 : open_resolving(layer, path, O_PATH, 0, BENEATH);

		if (found >= 0 || errno != ENOENT)
			return found >= 0 && fstat(found, status) == 0;
	}
	return false;
}

static bool hides_the_image(int dir)
{
	char value = 0;

	if (fgetxattr(dir, "trusted.overlay.opaque", &value, 1) != 1)
		fgetxattr(dir, "user.overlay.opaque", &value, 1);
	return value == 'y';
}

static bool was_made(const struct sweep *sweep, int dir, const struct statx *status)
{
	bool knows_birth = status->stx_mask & STATX_BTIME;
	struct stat original;

	if (!sweep->search->lower.count)
		return knows_birth && is_recent(sweep, status->stx_btime);
	return is_recent(sweep, knows_birth ? status->stx_btime : status->stx_ctime) &&
	       (hides_the_image(dir) || !find_in_image(sweep, &original));
}

/*
 * A file that came and went leaves only a time on its directory. An overlay copies a directory up
 * for a change anywhere below it, and then gives it the time of change that it had.
 */
static bool was_touched(const struct sweep *sweep, const struct statx *status,
			const struct contents *contents)
{
	bool is_explained =
		contents->new_directories || (!sweep->search->since && contents->mount_points);
	struct stat original;

	if (!is_recent(sweep, status->stx_ctime))
		return false;
	if (!sweep->search->lower.count)
		return !is_explained;
	if (text_equal(sweep->path.data, "/"))
		return !is_explained && sweep->search->since && is_recent(sweep, status->stx_mtime);
	if (!contents->entries || !find_in_image(sweep, &original))
		return !contents->entries || (!is_explained && is_recent(sweep, status->stx_mtime));
	if (original.st_mode != status->stx_mode || original.st_uid != status->stx_uid ||
	    original.st_gid != status->stx_gid)
		return true;
	return !is_explained && is_recent(sweep, status->stx_mtime) &&
	       (original.st_mtim.tv_sec != status->stx_mtime.tv_sec ||
		original.st_mtim.tv_nsec != status->stx_mtime.tv_nsec);
}

/* The path is copied only while there is room, which bounds the memory of a walk. */
static void add_place(struct sweep *sweep, struct written place)
{
	size_t length = sweep->path.length;

	if ((sweep->path_bytes += length) > MAX_PATH_BYTES) {
		sweep->writes->cut = true;
		return;
	}
	place.path = arena_copy(sweep->arena, sweep->path.data, length > 1 ? length - 1 : length);
	*list_add(sweep->arena, &sweep->writes->places) = place;
}

static void add_up(struct written *sum, const struct written *part)
{
	sum->kinds |= part->kinds;
	sum->bytes += part->bytes;
	sum->files += part->files;
}

static void read_directory(struct sweep *sweep, int *dir, unsigned depth, bool in_new,
			   struct contents *contents);

/* Another owner's directory may be read, but not without a trace. */
static int open_directory(int parent, const char *name, uint64_t resolve)
{
	int dir = open_resolving(parent, name, O_RDONLY | O_DIRECTORY | O_NOATIME, 0, resolve);

	return dir < 0 && errno == EPERM
		       ? open_resolving(parent, name, O_RDONLY | O_DIRECTORY, 0, resolve)
		       : dir;
}

/* Puts the places from `first` on into their directory's sum, if they are too many to list. */
static bool fold(struct sweep *sweep, size_t first, unsigned depth, bool is_place,
		 struct written *sum)
{
	enum { BELOW_A_PLACE = 8, BELOW_OTHERS = 64, BELOW_THE_TOP = 512 };
	size_t most = is_place ? BELOW_A_PLACE : depth > 1 ? BELOW_OTHERS : BELOW_THE_TOP;
	struct writes *writes = sweep->writes;

	if (depth == 0 || writes->places.count - first <= most)
		return false;
	while (writes->places.count > first)
		add_up(sum, &writes->places.items[--writes->places.count]);
	return true;
}

static void visit_directory(struct sweep *sweep, int *dir, const struct statx *status,
			    unsigned depth, bool in_new, struct contents *parent)
{
	const size_t first = sweep->writes->places.count;
	bool is_new = in_new || (depth && was_made(sweep, *dir, status));
	struct contents own = {.changed.is_new = is_new};
	bool is_place;

	read_directory(sweep, dir, depth, is_new, &own);
	if (is_new && own.entries && own.entries == own.mount_points) {
		parent->mount_points++;
		return;
	}
	if (in_new) {
		add_up(&parent->changed, &own.changed);
		parent->changed.files++;
		return;
	}
	parent->new_directories += is_new;
	is_place = is_new || own.changed.files || was_touched(sweep, status, &own);
	if (fold(sweep, first, depth, is_place, &own.changed) || is_place)
		add_place(sweep, own.changed);
}

/* What vanishes meanwhile was temporary, and has left a time on its directory. */
static void visit(struct sweep *sweep, int parent, const char *name, unsigned depth, bool in_new,
		  struct contents *contents)
{
	AUTO_CLOSE int dir = -1;
	struct statx status;

	contents->entries++;
	if (is_passed_over(sweep)) {
		contents->mount_points++;
		return;
	}
	if (statx(parent, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		  STATX_BASIC_STATS | STATX_BTIME, &status) < 0) {
		sweep->writes->cut |= errno != ENOENT;
	} else if (!S_ISDIR(status.stx_mode)) {
		if (is_recent(sweep, status.stx_ctime))
			add_up(&contents->changed,
			       &(struct written){.kinds =
							 kind_of(sweep->path.data, status.stx_mode),
						 .bytes = status.stx_blocks * S_BLKSIZE,
						 .files = 1});
	} else if (depth >= MAX_DEPTH) {
		sweep->writes->cut |= !in_new;
	} else if ((dir = open_directory(parent, name, BENEATH)) >= 0) {
		visit_directory(sweep, &dir, &status, depth + 1, in_new, contents);
	} else {
		sweep->writes->cut |= errno != ENOENT && errno != EXDEV;
	}
}

/* Takes the descriptor. */
static void read_directory(struct sweep *sweep, int *dir, unsigned depth, bool in_new,
			   struct contents *contents)
{
	const size_t length = sweep->path.length;
	DIR *stream = fdopendir(*dir);
	const struct dirent *entry;

	if (!stream)
		out_of_memory();
	fd_take(dir);
	while ((entry = readdir(stream))) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (++sweep->entries > MAX_ENTRIES) {
			sweep->writes->cut = true;
			break;
		}
		text_printf(&sweep->path, "%s/", entry->d_name);
		visit(sweep, dirfd(stream), entry->d_name, depth, in_new, contents);
		sweep->path.data[sweep->path.length = length] = '\0';
	}
	closedir(stream);
}

int writes_find(struct arena *arena, const struct writes_search *search, struct writes *writes,
		struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct sweep sweep = {arena, search, writes, .path.arena = &scratch};
	AUTO_CLOSE int top = open_directory(AT_FDCWD, search->tree, 0);
	struct statx status;

	if (top < 0 || statx(top, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status) < 0)
		return fail_errno(err, "look for writes in %s", search->tree);
	text_add(&sweep.path, "/");
	visit_directory(&sweep, &top, &status, 0, false, &(struct contents){0});
	if (writes->places.count > MAX_PLACES) {
		writes->places.count = MAX_PLACES;
		writes->cut = true;
	}
	return 0;
}

void writes_add_attempt(struct arena *arena, struct writes *writes, struct move move)
{
	FOR_EACH(place, &writes->places)
		if (path_below(move.from, place->path) && path_below(move.to, place->path))
			return;
	if (writes->places.count + writes->moves.count >= 2 * MAX_PLACES)
		writes->cut = true;
	else if (text_equal(move.from, move.to))
		*list_add(arena, &writes->places) = (struct written){move.from};
	else
		*list_add(arena, &writes->moves) = move;
}
