#include "layer/held.h"

#include <sys/mount.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "layer/adopt.h"
#include "layer/engine.h"
#include "layer/lasting.h"

#define TERMS "terms.json"
#define TERMS_VERSION 1

static const char *const mount_names[HOLD_MOUNTS] = {"upper", "files"};

static const struct json_field terms_fields[] = {
	JSON_FIELD(struct hold_terms, version, "version", json_u32, JSON_REQUIRED),
	JSON_FIELD(struct hold_terms, root.path, "rootfs", json_string, JSON_REQUIRED),
	JSON_FIELD(struct hold_terms, root.device, "device", json_u64),
	JSON_FIELD(struct hold_terms, layer, "layer", json_string, JSON_REQUIRED),
	JSON_FIELD(struct hold_terms, pinned, "pinned", json_string),
	JSON_FIELD(struct hold_terms, is_upper, "isUpper", json_bool),
	JSON_FIELD(struct hold_terms, writes_upper, "writesUpper", json_bool),
	JSON_FIELD(struct hold_terms, adopts, "adopts", json_bool),
	JSON_FIELD(struct hold_terms, volumes, "volumes", json_strings),
	JSON_FIELD(struct hold_terms, kept_paths, "keptPaths", json_strings),
	JSON_FIELD(struct hold_terms, remap.uids, "uidMappings", id_mappings_type),
	JSON_FIELD(struct hold_terms, remap.gids, "gidMappings", id_mappings_type),
	{0},
};
static const struct json_type terms_type = JSON_STRUCT(struct hold_terms, terms_fields);

void held_close(struct hold *hold)
{
	fd_close(&hold->dir);
	arena_free(&hold->arena);
}

int held_read_terms(struct hold *hold, struct error *err)
{
	if (json_decode_file(&hold->arena, hold->dir, TERMS, &terms_type, &hold->terms, err) < 0)
		return err->code == ENOENT ? 0 : fail_context(err, "%s", hold->path);
	if (hold->terms.version > TERMS_VERSION)
		return fail_code(err, ENOTSUP, "%s is from a later release of redoubt", hold->path);
	return 1;
}

int held_write_terms(struct hold *hold, struct error *err)
{
	struct text text;

	hold->terms.version = TERMS_VERSION;
	text = json_encode_text(&hold->arena, &terms_type, &hold->terms, NULL);
	return file_replace(hold->dir, TERMS, text.data, text.length, 0600, err);
}

/* The error is ENOENT where nothing is mounted there. */
static int open_mount(const struct hold *hold, enum hold_mount which, struct error *err)
{
	AUTO_CLOSE int top = openat(hold->dir, mount_names[which], O_PATH | O_CLOEXEC);
	struct statx status;

	if (top < 0 || statx(top, "", AT_EMPTY_PATH, 0, &status) < 0)
		return fail_errno(err, "open %s/%s", hold->path, mount_names[which]);
	if (!(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return fail_code(err, ENOENT, "%s/%s is no mount", hold->path, mount_names[which]);
	return fd_take(&top);
}

int held_attach(const struct hold *hold, enum hold_mount which, int tree, struct error *err)
{
	struct mount_attr inert = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
				   .propagation = MS_PRIVATE};

	if (mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &inert, sizeof(inert)) < 0 ||
	    mkdirat(hold->dir, mount_names[which], 0700) < 0 ||
	    move_mount(tree, "", hold->dir, mount_names[which], MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(err, "mount %s/%s", hold->path, mount_names[which]);
	return open_mount(hold, which, err);
}

static int open_upper(const struct hold *hold, struct error *err)
{
	int upper;

	if (!hold->terms.writes_upper)
		return open_mount(hold, HOLD_UPPER, err);
	upper = open(hold->terms.layer, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return upper < 0 ? fail_errno(err, "open %s", hold->terms.layer) : upper;
}

int held_adopt(const struct hold *hold, struct error *err)
{
	AUTO_CLOSE int files = hold->terms.adopts ? open_mount(hold, HOLD_FILES, err) : -1;
	AUTO_CLOSE int upper = files < 0 ? -1 : open_upper(hold, err);

	FOR_EACH(volume, &hold->terms.volumes)
		adopt_in_volume(*volume);
	if (upper < 0)
		return !hold->terms.adopts || err->code == ENOENT ? 0 : -1;
	if (adopt_files(&hold->terms.remap, upper, files, err) < 0)
		return fail_context(err, "give copied files to the container");
	return 0;
}

bool held_is_worth_saving(const struct hold *hold)
{
	struct error err;
	AUTO_CLOSE int files =
		hold->terms.kept_paths.count ? open_mount(hold, HOLD_FILES, &err) : -1;

	return hold->terms.kept_paths.count && (files >= 0 || err.code != ENOENT);
}

int held_save(const struct hold *hold, int layer, struct lasting_terms terms, struct error *err)
{
	AUTO_CLOSE int files = -1;
	AUTO_CLOSE int upper = -1;
	struct lasting_trees trees = {
		.layer = layer, .remap = &hold->terms.remap, .paths = &hold->terms.kept_paths};

	if (!held_is_worth_saving(hold))
		return 0;
	trees.files = files = open_mount(hold, HOLD_FILES, err);
	terms.upper = upper = files < 0 ? -1 : open_upper(hold, err);
	if (upper < 0 || lasting_save(&trees, &terms, err) < 0)
		return fail_context(err, "save scratch space in the engine's layer");
	return 0;
}

int held_hand_back(const struct hold *hold, int layer, struct error *err)
{
	/* Without an annex the container wrote through the engine's own overlay. */
	if (layer < 0 || !engine_layer_has_annex(hold->terms.layer))
		return 0;
	return beneath_refresh(layer, err);
}

static int unmount(const char *point, struct error *err)
{
	if (point && umount2(point, MNT_DETACH) < 0 && errno != ENOENT && errno != EINVAL)
		return fail_errno(err, "unmount %s", point);
	return 0;
}

int held_unpin(const struct hold *hold, struct error *err)
{
	return unmount(hold->terms.pinned, err);
}

/* The files go first: while they are there, a second try would save them again. */
int held_clear(struct hold *hold, struct error *err)
{
	struct arena *arena = &hold->arena;
	struct strings names;

	for (int which = HOLD_FILES; which >= HOLD_UPPER; which--)
		if (unmount(arena_printf(arena, "%s/%s", hold->path, mount_names[which]), err) < 0)
			return -1;
	if ((hold->terms.is_upper && engine_layer_clear_annex(hold->terms.layer, err) < 0) ||
	    directory_list(arena, hold->dir, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (copy_remove(hold->dir, *name, err) < 0)
			return fail_context(err, "%s", hold->path);
	return 0;
}
