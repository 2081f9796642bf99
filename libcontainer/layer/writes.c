#include "layer/writes.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"

enum { MAX_ENTRIES = 1000000, MAX_DEPTH = 64, MAX_PLACES = 1024 };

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
static const struct json_field writes_fields[] = {
	JSON_FIELD(struct writes, places, "places", places_type),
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

struct walk {
	struct arena *arena;
	const struct writes_search *search;
	struct writes *writes;
	struct text path; /* of what is being looked at, with a "/" at its end */
	size_t entries;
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

static bool is_recent(const struct walk *walk, struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec >= walk->search->since;
}

static bool is_passed_over(const struct walk *walk)
{
	FOR_EACH(point, &walk->search->passed_over)
		if (text_equal(text_after(walk->path.data, *point), "/"))
			return true;
	return false;
}

/* Whether the image has the directory that is being looked at, and how. */
static bool find_in_image(const struct walk *walk, struct stat *status)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, ".%s", walk->path.data);

	FOR_EACH(lower, &walk->search->lower) {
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

static bool was_made(const struct walk *walk, int dir, const struct statx *status)
{
	bool knows_birth = status->stx_mask & STATX_BTIME;
	struct stat original;

	if (!walk->search->lower.count)
		return knows_birth && is_recent(walk, status->stx_btime);
	return is_recent(walk, knows_birth ? status->stx_btime : status->stx_ctime) &&
	       (hides_the_image(dir) || !find_in_image(walk, &original));
}

/*
 * A file that came and went leaves only a time on its directory. An overlay copies a directory up
 * for a change anywhere below it, and then gives it the time of change that it had.
 */
static bool was_touched(const struct walk *walk, const struct statx *status,
			const struct contents *contents)
{
	bool is_explained =
		contents->new_directories || (!walk->search->since && contents->mount_points);
	struct stat original;

	if (!is_recent(walk, status->stx_ctime))
		return false;
	if (!walk->search->lower.count)
		return !is_explained;
	if (text_equal(walk->path.data, "/"))
		return !is_explained && walk->search->since && is_recent(walk, status->stx_mtime);
	if (!contents->entries || !find_in_image(walk, &original))
		return !contents->entries || (!is_explained && is_recent(walk, status->stx_mtime));
	if (original.st_mode != status->stx_mode || original.st_uid != status->stx_uid ||
	    original.st_gid != status->stx_gid)
		return true;
	return !is_explained && is_recent(walk, status->stx_mtime) &&
	       (original.st_mtim.tv_sec != status->stx_mtime.tv_sec ||
		original.st_mtim.tv_nsec != status->stx_mtime.tv_nsec);
}

static void add_place(struct walk *walk, struct written place)
{
	size_t length = walk->path.length;

	if (walk->writes->places.count >= MAX_PLACES) {
		walk->writes->cut = true;
		return;
	}
	place.path = arena_copy(walk->arena, walk->path.data, length > 1 ? length - 1 : length);
	*list_add(walk->arena, &walk->writes->places) = place;
}

static void add_up(struct written *sum, const struct written *part)
{
	sum->kinds |= part->kinds;
	sum->bytes += part->bytes;
	sum->files += part->files;
}

static void read_directory(struct walk *walk, int *dir, unsigned depth, bool in_new,
			   struct contents *contents);

/* Another owner's directory may be read, but not without a trace. */
static int open_directory(int parent, const char *name, uint64_t resolve)
{
	int dir = open_resolving(parent, name, O_RDONLY | O_DIRECTORY | O_NOATIME, 0, resolve);

	return dir < 0 && errno == EPERM
		       ? open_resolving(parent, name, O_RDONLY | O_DIRECTORY, 0, resolve)
		       : dir;
}

static void visit_directory(struct walk *walk, int *dir, const struct statx *status, unsigned depth,
			    bool in_new, struct contents *parent)
{
	bool is_new = in_new || (depth && was_made(walk, *dir, status));
	struct contents own = {.changed.is_new = is_new};

	read_directory(walk, dir, depth, is_new, &own);
	if (is_new && own.entries && own.entries == own.mount_points) {
		parent->mount_points++;
	} else if (in_new) {
		add_up(&parent->changed, &own.changed);
		parent->changed.files++;
	} else if (is_new || own.changed.files || was_touched(walk, status, &own)) {
		parent->new_directories += is_new;
		add_place(walk, own.changed);
	}
}

/* What vanishes meanwhile was temporary, and has left a time on its directory. */
static void visit(struct walk *walk, int parent, const char *name, unsigned depth, bool in_new,
		  struct contents *contents)
{
	AUTO_CLOSE int dir = -1;
	struct statx status;

	contents->entries++;
	if (is_passed_over(walk)) {
		contents->mount_points++;
		return;
	}
	if (statx(parent, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		  STATX_BASIC_STATS | STATX_BTIME, &status) < 0) {
		walk->writes->cut |= errno != ENOENT;
	} else if (!S_ISDIR(status.stx_mode)) {
		if (is_recent(walk, status.stx_ctime))
			add_up(&contents->changed,
			       &(struct written){.kinds = kind_of(walk->path.data, status.stx_mode),
						 .bytes = status.stx_blocks * S_BLKSIZE,
						 .files = 1});
	} else if (depth >= MAX_DEPTH) {
		walk->writes->cut |= !in_new;
	} else if ((dir = open_directory(parent, name, BENEATH)) >= 0) {
		visit_directory(walk, &dir, &status, depth + 1, in_new, contents);
	} else {
		walk->writes->cut |= errno != ENOENT && errno != EXDEV;
	}
}

/* Takes the descriptor. */
static void read_directory(struct walk *walk, int *dir, unsigned depth, bool in_new,
			   struct contents *contents)
{
	const size_t length = walk->path.length;
	DIR *stream = fdopendir(*dir);
	const struct dirent *entry;

	if (!stream)
		out_of_memory();
	fd_take(dir);
	while ((entry = readdir(stream))) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (++walk->entries > MAX_ENTRIES) {
			walk->writes->cut = true;
			break;
		}
		text_printf(&walk->path, "%s/", entry->d_name);
		visit(walk, dirfd(stream), entry->d_name, depth, in_new, contents);
		walk->path.data[walk->path.length = length] = '\0';
	}
	closedir(stream);
}

int writes_find(struct arena *arena, const struct writes_search *search, struct writes *writes,
		struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct walk walk = {arena, search, writes, .path.arena = &scratch};
	AUTO_CLOSE int top = open_directory(AT_FDCWD, search->tree, 0);
	struct statx status;

	if (top < 0 || statx(top, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status) < 0)
		return fail_errno(err, "look for writes in %s", search->tree);
	text_add(&walk.path, "/");
	visit_directory(&walk, &top, &status, 0, false, &(struct contents){0});
	return 0;
}
