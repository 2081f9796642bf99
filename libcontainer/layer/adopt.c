#include "layer/adopt.h"

#include <dirent.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/log.h"

#define HOST_IDS 65536U
#define FIRST_STORED_ID 0xFFFE0000U
#define DEEPEST 128

static struct id_mappings widen(struct arena *arena, const struct id_mappings *mappings)
{
	struct id_mappings wide = {0};
	uint32_t next = 0;

	FOR_EACH(line, mappings)
		*list_add(arena, &wide) = *line;

	/* All but the ids that are mapped to themselves, in rising order. */
	while (next < HOST_IDS) {
		uint32_t end = HOST_IDS;

		FOR_EACH(line, mappings)
			if (line->host_id >= next && line->host_id < end)
				end = line->host_id;
		if (end > next)
			*list_add(arena, &wide) =
				(struct id_mapping){FIRST_STORED_ID + next, next, end - next};
		next = end + 1;
	}
	return wide;
}

struct id_maps adopt_widen(struct arena *arena, const struct id_maps *remap)
{
	return (struct id_maps){widen(arena, &remap->uids), widen(arena, &remap->gids)};
}

/* A change of owner clears the set-id bits. */
static int adopt_one(const struct id_maps *remap, int entry, struct stat *status)
{
	AUTO_FREE struct arena arena = {0};
	struct owner owner;

	if (fstat(entry, status) < 0)
		return -1;
	owner = id_maps_apply(remap, (struct owner){status->st_uid, status->st_gid});
	if (status->st_uid >= HOST_IDS)
		owner.uid = status->st_uid;
	if (status->st_gid >= HOST_IDS)
		owner.gid = status->st_gid;
	if (owner.uid == status->st_uid && owner.gid == status->st_gid)
		return 0;
	if (fchownat(entry, "", owner.uid, owner.gid, AT_EMPTY_PATH) < 0)
		return -1;
	if (!S_ISREG(status->st_mode) || !(status->st_mode & (S_ISUID | S_ISGID)))
		return 0;
	return chmod(arena_printf(&arena, "/proc/self/fd/%d", entry), status->st_mode & 07777);
}

static int open_entry(int dir, const char *name)
{
	return open_resolving(dir, name, O_PATH | O_NOFOLLOW, 0, RESOLVE_BENEATH | RESOLVE_NO_XDEV);
}

/* Most are, and this takes one call where adopting takes three. */
static bool is_containers_file(int dir, const char *name)
{
	struct stat status;

	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0 &&
	       !S_ISDIR(status.st_mode) && status.st_uid >= HOST_IDS && status.st_gid >= HOST_IDS;
}

/* The container may be changing its files, so one that has gone or cannot be had is passed over. */
static int adopt_below(const struct id_maps *remap, int upper, int files, unsigned depth,
		       struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names;

	if (directory_list(&arena, upper, ".", &names, err) < 0)
		return err->code == ENOENT || err->code == ENOTDIR ? 0 : -1;
	FOR_EACH(name, &names) {
		AUTO_CLOSE int entry =
			is_containers_file(files, *name) ? -1 : open_entry(files, *name);
		AUTO_CLOSE int below = -1;
		struct stat status;

		if (entry < 0 || adopt_one(remap, entry, &status) < 0 || !S_ISDIR(status.st_mode) ||
		    depth == DEEPEST)
			continue;
		below = open_entry(upper, *name);
		if (below >= 0 && adopt_below(remap, below, entry, depth + 1, err) < 0)
			return -1;
	}
	return 0;
}

int adopt_files(const struct id_maps *remap, int upper, int files, struct error *err)
{
	AUTO_CLOSE int run = inroot_open(files, "/run", O_PATH | O_DIRECTORY);
	struct statx status;
	struct statx top;

	/* Where /run is a tmpfs of its own, all in it is the container's. */
	if (run >= 0 && statx(files, "", AT_EMPTY_PATH, STATX_MNT_ID, &top) == 0 &&
	    statx(run, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) == 0 &&
	    status.stx_mnt_id != top.stx_mnt_id && adopt_below(remap, run, run, 0, err) < 0)
		return -1;
	return adopt_below(remap, upper, files, 0, err);
}

static uint32_t unstore(uint32_t id)
{
	return id - FIRST_STORED_ID < HOST_IDS ? id - FIRST_STORED_ID : id;
}

/* Returns whether it is a directory. Set-id bits are lost, since host users may reach a volume. */
static bool adopt_stored(int dir, const char *name)
{
	struct stat status;
	AUTO_CLOSE int entry = -1;

	if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0)
		return false;
	if (unstore(status.st_uid) != status.st_uid || unstore(status.st_gid) != status.st_gid)
		entry = open_entry(dir, name);
	if (entry >= 0 && fstat(entry, &status) == 0 &&
	    (unstore(status.st_uid) != status.st_uid || unstore(status.st_gid) != status.st_gid) &&
	    fchownat(entry, "", unstore(status.st_uid), unstore(status.st_gid), AT_EMPTY_PATH) < 0)
		log_warning("give the copied file %s to the container: %s", name,
			    errno_text(errno));
	return S_ISDIR(status.st_mode);
}

void adopt_in_volume(const char *path)
{
	const uint64_t strictly = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV;
	AUTO_CLOSE int top = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE struct arena arena = {0};
	struct strings queue = {0};
	size_t seen = 0;

	strings_add(&arena, &queue, ".");
	for (size_t i = 0; top >= 0 && i < queue.count && seen < ADOPT_MOST_ENTRIES; i++) {
		int dir = open_resolving(top, queue.items[i], O_RDONLY | O_DIRECTORY, 0, strictly);
		DIR *stream = dir < 0 ? NULL : fdopendir(dir);
		const struct dirent *entry;

		while (stream && seen++ < ADOPT_MOST_ENTRIES && (entry = readdir(stream)))
			if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
			    adopt_stored(dir, entry->d_name))
				strings_add(&arena, &queue,
					    arena_printf(&arena, "%s/%s", queue.items[i],
							 entry->d_name));
		if (stream)
			closedir(stream);
		else
			fd_close(&dir);
	}
}
