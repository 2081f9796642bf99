#include "keeper/set_id_mounts.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "base/inroot.h"

#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U /* Linux 6.8: an id that is never used again */
#endif
#define ANY_MOUNT_ID (STATX_MNT_ID | STATX_MNT_ID_UNIQUE)

static bool examine(int fd, struct statx *file)
{
	return statx(fd, "", AT_EMPTY_PATH, STATX_INO | ANY_MOUNT_ID, file) == 0 &&
	       file->stx_mask & ANY_MOUNT_ID;
}

static bool is_same_place(const struct statx *one, const struct statx *other)
{
	return one->stx_mnt_id == other->stx_mnt_id && one->stx_ino == other->stx_ino;
}

/* The bind whose source this file is, and of several an exposed one. */
static const struct mount *bind_of(const struct spec *spec, const struct statx *file)
{
	const struct mount *found = NULL;

	FOR_EACH(mount, &spec->mounts)
		if (mount->judged.known && mount->judged.inode == file->stx_ino &&
		    mount->judged.device == makedev(file->stx_dev_major, file->stx_dev_minor) &&
		    (!found || mount->exposed))
			found = mount;
	return found;
}

struct survey {
	struct arena *arena;
	const struct spec *spec;
	bool saves_in_reach; /* scratch space goes into a layer that the host's users can reach */
	int root;
	struct statx root_status;
	struct hidden_mounts found;
};

/*
 * An image's links can lead a path into a bind, or put a bind on top of it. So the nearest bind on
 * the way up decides. Where there is none, the path is what the config mounted there, or else
 * scratch space, and the two cannot be told apart. If the container has just died, its mounts are
 * apart, and the way up ends before the root.
 */
static bool is_in_reach(const struct survey *survey, int start)
{
	AUTO_CLOSE int above = -1;
	struct statx below = {0};
	struct statx file;

	for (int at = start; examine(at, &file) && !is_same_place(&file, &below); at = above) {
		const struct mount *bind = bind_of(survey->spec, &file);

		if (bind)
			return bind->exposed;
		if (is_same_place(&file, &survey->root_status))
			return survey->saves_in_reach;
		below = file;
		fd_replace(&above, openat(at, "..", O_PATH | O_CLOEXEC));
	}
	return true;
}

static void consider(struct survey *survey, const char *path)
{
	AUTO_CLOSE int top = inroot_open(survey->root, path, O_PATH);
	struct statx status;

	if (top >= 0 && examine(top, &status) &&
	    status.stx_mnt_id != survey->root_status.stx_mnt_id && !is_in_reach(survey, top))
		*list_add(survey->arena, &survey->found) = status.stx_mnt_id;
}

struct hidden_mounts hidden_mounts_find(struct arena *arena, const struct spec *spec,
					const struct hardening *hardening, int root)
{
	struct survey survey = {arena, spec, hardening->root_exposed && hardening->keep_scratch,
				root};

	if (!examine(root, &survey.root_status))
		return survey.found;
	if (!hardening->root_exposed && !is_in_reach(&survey, root))
		*list_add(arena, &survey.found) = survey.root_status.stx_mnt_id;
	FOR_EACH(path, &hardening->scratch_paths)
		consider(&survey, *path);
	FOR_EACH(mount, &spec->mounts)
		if (!mount->exposed && (mount->judged.known || text_equal(mount->type, "tmpfs")))
			consider(&survey, mount->destination);
	return survey.found;
}

bool hidden_mounts_hold(const struct hidden_mounts *mounts, int fd)
{
	struct statx status;

	if (examine(fd, &status))
		FOR_EACH(id, mounts)
			if (*id == status.stx_mnt_id)
				return true;
	return false;
}
