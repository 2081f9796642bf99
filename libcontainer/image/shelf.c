#include "image/shelf.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/sha256.h"
#include "copy/below.h"
#include "image/reference.h"
#include "json/schema.h"

#define RECORD "image.json"

static const struct json_type groups_type = JSON_LIST(json_u32);
static const struct json_field record_fields[] = {
	JSON_FIELD(struct image, env, "env", json_strings),
	JSON_FIELD(struct image, workdir, "workdir", json_string),
	JSON_FIELD(struct image, user, "user", json_string),
	JSON_FIELD(struct image, account.uid, "uid", json_u32),
	JSON_FIELD(struct image, account.gid, "gid", json_u32),
	JSON_FIELD(struct image, account.groups, "groups", groups_type),
	JSON_FIELD(struct image, account.name, "user_name", json_string),
	JSON_FIELD(struct image, account.home, "home", json_string, JSON_REQUIRED),
	JSON_FIELD(struct image, bytes, "bytes", json_u64, JSON_REQUIRED),
	{0},
};
static const struct json_type record_type = JSON_STRUCT(struct image, record_fields);

static const struct json_field name_fields[] = {
	JSON_FIELD(struct image_name, reference, "reference", json_string, JSON_REQUIRED),
	JSON_FIELD(struct image_name, digits, "digits", json_string, JSON_REQUIRED),
	JSON_FIELD(struct image_name, stamp, "stamp", json_string),
	{0},
};
static const struct json_type name_type = JSON_STRUCT(struct image_name, name_fields);

/* Images have set-uid programs, which must be out of the reach of the host's other users. */
int shelf_open(struct host *host, struct shelf *shelf, struct error *err)
{
	static const char *const parts[] = {"trees", "names", "drafts"};
	const char *data = host_lasting_directory(host, err);
	struct stat status;

	if (!data)
		return -1;
	*shelf = (struct shelf){host, host->arena, arena_printf(host->arena, "%s/images.v1", data)};
	shelf->dir = directory_open_or_make(shelf->path, 0700, err);
	if (shelf->dir < 0)
		return -1;
	if (fstat(shelf->dir, &status) < 0 ||
	    ((status.st_mode & 077) && fchmod(shelf->dir, 0700) < 0))
		return fail_errno(err, "close %s to other users", shelf->path);
	if (status.st_uid != host->uid)
		return fail_code(err, EPERM, "%s belongs to another user", shelf->path);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (mkdirat(shelf->dir, parts[i], 0700) < 0 && errno != EEXIST)
			return fail_errno(err, "mkdir %s/%s", shelf->path, parts[i]);
	return 0;
}

void shelf_close(struct shelf *shelf)
{
	if (shelf->path)
		fd_close(&shelf->dir);
}

int shelf_lock(const struct shelf *shelf, struct error *err)
{
	AUTO_CLOSE int fd = openat(shelf->dir, ".", O_RDONLY | O_CLOEXEC);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return fail_errno(err, "lock %s", shelf->path);
	return fd_take(&fd);
}

bool shelf_still_has(const struct shelf *shelf, const char *path, int fd)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && fstatat(shelf->dir, path, &named, 0) == 0 &&
	       is_same_inode(&opened, &named);
}

const char *shelf_hash(struct arena *arena, const char *text)
{
	return sha256_hex(arena, text, strlen(text));
}

const char *shelf_tree(const struct shelf *shelf, const char *digits)
{
	return arena_printf(shelf->arena, "trees/%s", digits);
}

static int fail_unknown(struct error *err)
{
	return fail_code(err, IMAGE_UNKNOWN, "no such image is stored; see `redoubt image list`");
}

int shelf_write_record(struct arena *arena, int tree, const struct image *image, struct error *err)
{
	struct text text = json_encode_text(arena, &record_type, image, NULL);

	return file_create(tree, RECORD, text.data, text.length, 0600, err);
}

int shelf_read_record(struct arena *arena, int tree, struct image *image, time_t *last_used,
		      struct error *err)
{
	struct stat status;

	if (last_used && fstatat(tree, RECORD, &status, 0) == 0)
		*last_used = status.st_mtime;
	return json_decode_file(arena, tree, RECORD, &record_type, image, err);
}

int shelf_hold(const struct shelf *shelf, const char *digits, struct image *image,
	       struct error *err)
{
	const char *path = shelf_tree(shelf, digits);
	AUTO_CLOSE int tree = openat(shelf->dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct image found = {
		.digest = arena_printf(shelf->arena, DIGEST_PREFIX "%s", digits),
		.rootfs = arena_printf(shelf->arena, "%s/%s/" SHELF_ROOTFS, shelf->path, path),
	};

	if (tree < 0 || TEMP_FAILURE_RETRY(flock(tree, LOCK_SH)) < 0)
		return errno == ENOENT ? fail_unknown(err)
				       : fail_errno(err, "hold %s/%s", shelf->path, path);
	if (!shelf_still_has(shelf, path, tree))
		return fail_unknown(err);
	if (shelf_read_record(shelf->arena, tree, &found, NULL, err) < 0)
		return fail_context(err, "it is damaged; run `redoubt image remove %.*s`",
				    DIGEST_LEAST_DIGITS, digits);
	utimensat(tree, RECORD, NULL, 0);
	found.hold = fd_take(&tree);
	*image = found;
	return 0;
}

const char *shelf_complete(const struct shelf *shelf, const char *digits, struct error *err)
{
	const char *found = NULL;
	struct strings trees;

	if (digest_has_digits(digits, DIGEST_DIGITS) &&
	    faccessat(shelf->dir, shelf_tree(shelf, digits), F_OK, 0) == 0)
		return digits;
	if (directory_list(shelf->arena, shelf->dir, "trees", &trees, err) < 0)
		return NULL;
	FOR_EACH(tree, &trees) {
		if (text_after(*tree, digits) && found) {
			error_set(err, EINVAL, "more than one digest begins like that");
			return NULL;
		}
		if (text_after(*tree, digits))
			found = *tree;
	}
	if (!found)
		fail_unknown(err);
	return found;
}

static const char *name_path(const struct shelf *shelf, const char *reference)
{
	return arena_printf(shelf->arena, "names/%s", shelf_hash(shelf->arena, reference));
}

static bool read_name(const struct shelf *shelf, const char *path, struct image_name *name)
{
	struct error ignored;

	*name = (struct image_name){0};
	return json_decode_file(shelf->arena, shelf->dir, path, &name_type, name, &ignored) == 0 &&
	       digest_has_digits(name->digits, DIGEST_DIGITS);
}

bool shelf_find_name(const struct shelf *shelf, const char *reference, struct image_name *name)
{
	return read_name(shelf, name_path(shelf, reference), name);
}

int shelf_list_names(const struct shelf *shelf, struct image_names *names, struct error *err)
{
	struct image_name name;
	struct strings files;

	if (directory_list(shelf->arena, shelf->dir, "names", &files, err) < 0)
		return -1;
	FOR_EACH(file, &files)
		if (digest_has_digits(*file, DIGEST_DIGITS) &&
		    read_name(shelf, arena_printf(shelf->arena, "names/%s", *file), &name))
			*list_add(shelf->arena, names) = name;
	return 0;
}

int shelf_set_name(const struct shelf *shelf, const struct image_name *name, struct error *err)
{
	struct text text = json_encode_text(shelf->arena, &name_type, name, NULL);

	return file_replace(shelf->dir, name_path(shelf, name->reference), text.data, text.length,
			    0600, err);
}

int shelf_remove_name(const struct shelf *shelf, const char *reference, struct error *err)
{
	if (unlinkat(shelf->dir, name_path(shelf, reference), 0) < 0 && errno != ENOENT)
		return fail_errno(err, "forget %s", reference);
	return 0;
}
