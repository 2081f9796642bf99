#include "checkpoint/shadow.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "checkpoint/manifest.h"
#include "checkpoint/protobuf.h"

/* CRIU's magic.h and userns.proto. */
#define IMAGE_MAGIC 0x54564319U
#define USER_NAMESPACE_MAGIC 0x55474906U
enum { RECORD_UIDS = 1, RECORD_GIDS };
enum { EXTENT_FIRST = 1, EXTENT_HOST_FIRST, EXTENT_COUNT };

static void put_extents(struct text *record, unsigned field, const struct id_mappings *mappings)
{
	FOR_EACH(mapping, mappings) {
		struct text extent = {.arena = record->arena};

		protobuf_put_number(&extent, EXTENT_FIRST, mapping->container_id);
		protobuf_put_number(&extent, EXTENT_HOST_FIRST, mapping->host_id);
		protobuf_put_number(&extent, EXTENT_COUNT, mapping->size);
		protobuf_put_message(record, field, &extent);
	}
}

static int replace_maps(const struct subject *subject, int shadow, const char *name,
			struct error *err)
{
	struct text record = {.arena = subject->arena};
	struct text file = {.arena = subject->arena};

	put_extents(&record, RECORD_UIDS, &subject->maps.uids);
	put_extents(&record, RECORD_GIDS, &subject->maps.gids);
	text_add_bytes(&file,
		       (uint32_t[]){IMAGE_MAGIC, USER_NAMESPACE_MAGIC, (uint32_t)record.length},
		       3 * sizeof(uint32_t));
	text_add_bytes(&file, record.data, record.length);
	return file_replace(shadow, name, file.data, file.length, 0400, err);
}

/*
 * CRIU's first process reads as the container's root, but before its ids are mapped as the host's,
 * without privilege. Nobody else can reach the shadow. With metacopy, a new mode copies no data.
 */
static int adapt(const struct subject *subject, int shadow, struct error *err)
{
	struct strings names;

	if (directory_list(subject->arena, shadow, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names) {
		if (!text_ends_with(*name, ".img"))
			continue;
		if (text_after(*name, "userns-") && replace_maps(subject, shadow, *name, err) < 0)
			return -1;
		if (fchmodat(shadow, *name, 0444, AT_SYMLINK_NOFOLLOW) < 0)
			return fail_errno(err, "chmod %s", *name);
	}
	return fchmod(shadow, 0755) < 0 ? fail_errno(err, "chmod") : 0;
}

static int mount_one(const struct subject *subject, int image, int depth, struct error *err)
{
	struct arena *arena = subject->arena;
	const char *point = arena_printf(arena, "image-%d", depth);
	const char *upper = arena_printf(arena, "upper-%d", depth);
	const char *work = arena_printf(arena, "work-%d", depth);
	AUTO_CLOSE int shadow = -1;

	if (mkdir(point, 0700) < 0 || mkdir(upper, 0700) < 0 || mkdir(work, 0700) < 0 ||
	    mount("image", point, "overlay", MS_NOSUID | MS_NODEV | MS_NOEXEC,
		  arena_printf(arena,
			       "lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%s,index=off,"
			       "redirect_dir=on,metacopy=on",
			       image, upper, work)) < 0 ||
	    (shadow = open(point, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return fail_errno(err, "mount an overlay");
	return adapt(subject, shadow, err) < 0 ? -1 : fd_take(&shadow);
}

static int mount_parents(const struct subject *subject, int image, struct error *err)
{
	struct arena *arena = subject->arena;
	AUTO_CLOSE int parent = -1;

	for (int depth = 1; depth <= MOST_PARENTS; depth++) {
		const char *link = arena_printf(arena, "image-%d/" PARENT_LINK, depth - 1);
		AUTO_CLOSE int shadow = -1;

		fd_replace(&parent, openat(depth > 1 ? parent : image, PARENT_LINK,
					   O_PATH | O_DIRECTORY | O_CLOEXEC));
		if (parent < 0)
			return errno == ENOENT ? 0 : fail_errno(err, "open " PARENT_LINK);
		shadow = mount_one(subject, parent, depth, err);
		if (shadow < 0)
			return -1;
		if (unlink(link) < 0 ||
		    symlink(arena_printf(arena, "../image-%d", depth), link) < 0)
			return fail_errno(err, "link to a pre-dump");
	}
	return 0;
}

int shadow_mount(const struct subject *subject, int image, struct error *err)
{
	AUTO_CLOSE int shadow = mount_one(subject, image, 0, err);

	if (shadow < 0 || mount_parents(subject, image, err) < 0)
		return fail_context(err, "give the image the container's ids");
	return fd_take(&shadow);
}
