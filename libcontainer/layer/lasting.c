#include "layer/lasting.h"

#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/log.h"
#include "base/number.h"
#include "base/path.h"
#include "copy/attributes.h"

/* Each hard link costs a walk from the top, and nothing charges that to the container. */
#define DEEPEST 512

#define STRICTLY (RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS)

/*
 * On the layer's root: when scratch space was first saved. Older files are the image's. The second
 * name is for user namespaces, and the first for file systems without user attributes.
 */
static const char *const stamp_names[] = {"trusted.redoubt.saved.v1", "user.redoubt.saved.v1"};

/* One copy between the two trees. Paths in the hooks are relative to `from` and `to`. */
struct transfer {
	struct arena arena;
	struct id_maps maps;
	int from, to;

	const struct lasting_trees *trees;
	const struct lasting_terms *terms; /* while saving */
	size_t left_out;
	const char *renamed; /* the directory of the image that was last seen under a new name */

	struct lasting_load *load;
};

static void transfer_close(struct transfer *transfer)
{
	arena_free(&transfer->arena);
}

#define AUTO_TRANSFER __attribute__((cleanup(transfer_close)))

static struct owner map_owner(void *context, struct owner source)
{
	return id_maps_apply(&((struct transfer *)context)->maps, source);
}

static size_t map_attribute(void *context, const char *name, void *value, size_t size)
{
	return id_maps_apply_to_attribute(&((struct transfer *)context)->maps, name, value, size);
}

static struct copy mirror(struct transfer *transfer)
{
	return (struct copy){.style = COPY_MIRROR,
			     .depth_limit = DEEPEST,
			     .goes_on = true,
			     .skips_mounts = true,
			     .map_owner = map_owner,
			     .map_attribute = map_attribute,
			     .context = transfer};
}

static int open_entry(int top, const char *path, int flags)
{
	return open_resolving(top, path, flags | O_NOFOLLOW, 0, STRICTLY);
}

/* A path that is too long to ask about may be there. */
static bool is_missing(int top, const char *path)
{
	AUTO_CLOSE int entry = open_entry(top, path, O_PATH);

	return entry < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
}

/* A scratch directory that the image lacks is ours, and no change until something is in it. */
static bool is_scaffolding(struct transfer *transfer, const char *path)
{
	struct arena *arena = &transfer->arena;
	const char *absolute = NULL;
	AUTO_CLOSE int directory = -1;
	struct strings names;
	struct error unlisted;

	FOR_EACH(scratch, transfer->trees->paths) {
		const char *rest = text_after(*scratch + 1, path);

		if (rest && (!*rest || *rest == '/'))
			absolute = *scratch;
	}
	if (!absolute || !is_missing(transfer->trees->layer, path))
		return false;
	directory = open_entry(transfer->trees->files, path, O_PATH | O_DIRECTORY);
	if (directory < 0 || directory_list(arena, directory, ".", &names, &unlisted) < 0)
		return false;
	FOR_EACH(name, &names)
		if (!is_scaffolding(transfer, arena_printf(arena, "%s/%s", path, *name)))
			return false;
	return true;
}

/* Below a renamed directory of the image all is new to the layer, though nothing was copied up. */
static bool may_have_changed(struct transfer *transfer, const char *path)
{
	AUTO_CLOSE int directory = -1;

	if (transfer->renamed && path_below(path, transfer->renamed))
		return true;
	if (is_missing(transfer->terms->upper, path))
		return is_missing(transfer->from, path);
	directory = open_entry(transfer->terms->upper, path, O_RDONLY | O_DIRECTORY);
	if (directory >= 0 && fgetxattr(directory, "trusted.overlay.redirect", NULL, 0) >= 0)
		transfer->renamed = arena_strdup(&transfer->arena, path);
	return true;
}

/* In nanoseconds of the time of day. All zeroes where there is no such entry. */
struct age {
	uint64_t born, changed;
	bool is_directory;
};

static uint64_t nanoseconds(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static struct age age_of(int top, const char *path)
{
	AUTO_CLOSE int entry = open_entry(top, path, O_PATH);
	struct statx status;

	if (entry < 0 ||
	    statx(entry, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0)
		return (struct age){0};
	return (struct age){
		nanoseconds(status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_ctime),
		nanoseconds(status.stx_ctime), S_ISDIR(status.stx_mode)};
}

/* What was copied into the stopped container is newer than what is still to be saved. */
static bool is_newer_in_layer(void *context, const char *path)
{
	const struct transfer *transfer = context;
	const uint64_t returned = transfer->terms->returned;
	struct age age;

	if (!returned || text_after(path_name(path), COPY_DRAFT_PREFIX))
		return false;
	age = age_of(transfer->to, path);
	return age.is_directory ? age.born > returned && is_missing(transfer->from, path)
				: age.changed > returned;
}

static bool needs_no_saving(void *context, const char *path)
{
	struct transfer *transfer = context;

	return text_equal(path, ".") || !may_have_changed(transfer, path) ||
	       is_scaffolding(transfer, path) || is_newer_in_layer(transfer, path);
}

/* Under runc the write would have failed. No second try can help, nor may it bar the next start. */
static bool can_never_be_saved(void *context, const struct error *failure)
{
	struct transfer *transfer = context;
	const int code = failure->code;

	if (!transfer->terms->is_final ||
	    (code != EFBIG && code != E2BIG && code != ERANGE && code != ENAMETOOLONG))
		return false;
	if (transfer->left_out++ == 0)
		log_warning("the engine's layer cannot hold all of scratch space: %s",
			    failure->text);
	return true;
}

/* Holes cost nothing to make, and much to read. */
static off_t next_data(int file, off_t offset, off_t end)
{
	off_t found = lseek(file, offset, SEEK_DATA);

	return found >= 0 ? found : errno == ENXIO ? end : offset;
}

static bool have_same_data(int from, int to, off_t end)
{
	char blocks[2][16384];
	ssize_t size;

	for (off_t at = 0;; at += size) {
		off_t theirs = next_data(to, at, end);

		at = next_data(from, at, end);
		at = MIN(at, theirs);
		size = pread(from, blocks[0], sizeof(blocks[0]), at);
		if (size <= 0)
			return size == 0;
		if (pread(to, blocks[1], sizeof(blocks[1]), at) != size ||
		    memcmp(blocks[0], blocks[1], (size_t)size) != 0)
			return false;
	}
}

/*
 * No time tells: a tmpfs does not note what is written through a mapping. A file with the same data
 * stays, and needs only its extended attributes brought up to date.
 */
static bool must_replace(void *context, const char *path, const struct stat *source)
{
	struct transfer *transfer = context;
	AUTO_CLOSE int from = open_entry(transfer->from, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	AUTO_CLOSE int to = open_entry(transfer->to, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	const struct copy copy = mirror(transfer);
	struct error unequal;

	return from < 0 || to < 0 || !have_same_data(from, to, source->st_size) ||
	       attributes_mirror_extended(&copy, from, to, &unequal) < 0;
}

int lasting_was_saved(int layer, struct lasting_load *load, struct error *err)
{
	AUTO_CLOSE int top = openat(layer, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	*load = (struct lasting_load){0};
	for (size_t i = 0; i < ARRAY_SIZE(stamp_names); i++) {
		if (top >= 0 &&
		    fgetxattr(top, stamp_names[i], &load->since, sizeof(load->since)) >= 0)
			return 1;
		if (errno != ENODATA && errno != ENOTSUP)
			return fail_errno(err, "read the layer's mark");
	}
	return 0;
}

static int stamp(int layer)
{
	AUTO_CLOSE int top = openat(layer, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct timespec now;
	uint64_t since;
	int result = -1;

	/* Files get their times from the coarse clock. */
	if (top < 0 || clock_gettime(CLOCK_REALTIME_COARSE, &now) < 0)
		return -1;
	since = (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
	for (size_t i = 0; i < ARRAY_SIZE(stamp_names); i++)
		if (fsetxattr(top, stamp_names[i], &since, sizeof(since), XATTR_CREATE) == 0 ||
		    errno == EEXIST)
			result = 0;
	return result;
}

/* 1 with the scratch directory, where it is a mount of its own, or is not, as `apart` asks. */
static int open_scratch(int files, const char *path, bool apart, int *directory)
{
	AUTO_CLOSE int found = inroot_open(files, path, O_PATH | O_DIRECTORY);
	struct statx inner;
	struct statx top;

	if (found < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (statx(found, "", AT_EMPTY_PATH, STATX_MNT_ID | STATX_INO, &inner) < 0 ||
	    statx(files, "", AT_EMPTY_PATH, STATX_MNT_ID | STATX_INO, &top) < 0)
		return -1;
	if (inner.stx_mnt_id != top.stx_mnt_id ? !apart : apart || inner.stx_ino == top.stx_ino)
		return 0;
	*directory = fd_take(&found);
	return 1;
}

/* Such a directory started as a copy, so there is no upper layer to say what has changed. */
static int save_apart(struct copy *copy, const char *path, struct error *err)
{
	struct transfer *transfer = copy->context;
	AUTO_CLOSE int from = -1;
	AUTO_CLOSE int to = -1;
	int found = open_scratch(transfer->trees->files, path, true, &from);

	if (found == 0 || (found > 0 && is_scaffolding(transfer, path + 1)))
		return 0;
	if (found < 0 || (to = inroot_make(transfer->trees->layer, path, S_IFDIR | 0755)) < 0)
		return fail_errno(err, "open %s", path);
	transfer->from = from;
	transfer->to = to;
	copy->skip = is_newer_in_layer;
	return copy_contents(copy, from, to, err) < 0 ? fail_context(err, "%s", path) : 0;
}

int lasting_save(const struct lasting_trees *trees, const struct lasting_terms *terms,
		 struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {
		.from = trees->files, .to = trees->layer, .trees = trees, .terms = terms};
	struct copy copy = mirror(&transfer);
	struct statvfs space;

	transfer.maps = id_maps_invert(&transfer.arena, trees->remap);
	copy.skip = needs_no_saving;
	copy.has_changed = must_replace;
	copy.forgives = can_never_be_saved;
	if (stamp(trees->layer) < 0 || fstatvfs(terms->upper, &space) < 0)
		return fail_errno(err, "mark the layer");

	/* Beside the tmpfs's data, there are the image's files that it only points to. */
	copy.byte_limit = 2 * space.f_blocks * space.f_frsize + GIB;
	if (copy_contents(&copy, trees->files, trees->layer, err) < 0)
		return -1;
	FOR_EACH(path, trees->paths)
		if (save_apart(&copy, *path, err) < 0)
			return -1;
	return 0;
}

/* A mirror leaves these as they are, but only what is in the tmpfs frees an inode when it goes. */
static void copy_up(const struct transfer *transfer, const char *path)
{
	AUTO_CLOSE int entry = open_entry(transfer->to, path, O_PATH);
	struct stat status;

	if (entry >= 0 && fstat(entry, &status) == 0 && !S_ISREG(status.st_mode))
		utimensat(entry, "", (struct timespec[]){status.st_atim, status.st_mtim},
			  AT_EMPTY_PATH);
}

/* Saving never writes data into a file, so all that it wrote was born since the stamp. */
static bool is_the_images(void *context, const char *path)
{
	struct transfer *transfer = context;
	struct age age = age_of(transfer->from, path);

	if (age.changed && age.born < transfer->load->since)
		return !age.is_directory;
	transfer->load->inodes++;
	copy_up(transfer, path);
	return false;
}

static bool count_bytes(void *context, const char *path, const struct stat *source)
{
	struct transfer *transfer = context;

	(void)path;
	transfer->load->bytes += (uint64_t)MIN(roundup(source->st_size, getpagesize()),
					       source->st_blocks * DEV_BSIZE);
	return true;
}

static int load_path(struct transfer *transfer, const char *path, struct error *err)
{
	struct copy copy = mirror(transfer);
	AUTO_CLOSE int from = -1;
	AUTO_CLOSE int to = -1;
	int found = open_scratch(transfer->trees->files, path, false, &to);

	if (found > 0)
		from = inroot_open(transfer->trees->layer, path, O_PATH | O_DIRECTORY);
	if (found <= 0 || from < 0)
		return found == 0 || errno == ENOENT ? 0 : fail_errno(err, "open %s", path);
	transfer->from = from;
	transfer->to = to;
	copy.skip = is_the_images;
	copy.has_changed = count_bytes;
	if (copy_contents(&copy, from, to, err) == 0)
		return 0;

	/* What stays behind is still seen, through the overlay. */
	transfer->load->is_partial = true;
	return err->code == ENOSPC || err->code == ENAMETOOLONG || err->code == EACCES ||
			       err->code == EOVERFLOW
		       ? 0
		       : fail_context(err, "%s", path);
}

int lasting_load(const struct lasting_trees *trees, struct lasting_load *load, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {
		.maps = *trees->remap, .trees = trees, .load = load};

	FOR_EACH(path, trees->paths)
		if (load_path(&transfer, *path, err) < 0)
			return -1;
	return 0;
}
