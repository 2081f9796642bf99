#include "keeper/room.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/text.h"

#define FASTEST_BYTES_A_MS (4 * MIB)
#define LEAST_GAP_MS 10
#define MOST_GAP_MS 1000

enum {
	RESERVE_SHARE = 20, /* of the disk, at most */
	SLACK_SHARE = 16,   /* of what is left is what a volume may still grow by */
	REST_FACTOR = 3,    /* a rest is this many times as long as the measurement before it */
	INODE_BYTES = 4096, /* what an inode counts for, so that one rule serves both kinds */
};

enum kind { BLOCKS, INODES, KINDS };

/* In bytes. */
struct amounts {
	uint64_t of[KINDS];
};

struct room {
	uint64_t keep_free;
	struct {
		LIST_OF(int);
	} places;

	/* From the first look that finds too little room, until one finds enough. */
	bool is_short;
	bool was_measured;
	struct amounts held;  /* by the places, at that first look */
	struct amounts slack; /* what they may add to that */
	struct amounts mark;  /* the most that was free since they were last measured */
};

struct room *room_new(struct arena *arena, uint64_t keep_free)
{
	struct room *room = arena_new(arena, struct room);

	room->keep_free = keep_free;
	return room;
}

void room_add(struct arena *arena, struct room *room, int fd)
{
	*list_add(arena, &room->places) = fd;
}

struct census {
	struct amounts held;
	size_t names, depth;
	DIR *path[ROOM_MOST_DEPTH];
};

/* What goes away meanwhile counts for nothing. Returns false where the count cannot be whole. */
static bool count_entry(struct census *census, int dir, const char *name)
{
	AUTO_CLOSE int inner = -1;
	struct stat status;
	uint64_t links;

	if (fstatat(dir, name, &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0)
		return errno == ENOENT;
	links = S_ISDIR(status.st_mode) ? 1 : MAX(status.st_nlink, 1);
	census->held.of[BLOCKS] += (uint64_t)status.st_blocks * DEV_BSIZE / links;
	census->held.of[INODES] += INODE_BYTES / links;
	if (!S_ISDIR(status.st_mode))
		return true;
	if (census->depth == ROOM_MOST_DEPTH)
		return false;
	inner = open_resolving(dir, *name ? name : ".", O_RDONLY | O_DIRECTORY, 0,
			       RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
	if (inner < 0)
		return errno == ENOENT || errno == EXDEV;
	census->path[census->depth] = fdopendir(inner);
	if (!census->path[census->depth])
		return false;
	census->depth++;
	fd_take(&inner);
	return true;
}

static bool count_place(struct census *census, int place, uint64_t deadline)
{
	bool whole = count_entry(census, place, "");

	while (census->depth) {
		DIR *directory = census->path[census->depth - 1];
		const struct dirent *entry = whole ? readdir(directory) : NULL;

		if (!entry)
			closedir(census->path[--census->depth]);
		else if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			whole = ++census->names <= ROOM_MOST_NAMES && clock_now() < deadline &&
				count_entry(census, dirfd(directory), entry->d_name);
	}
	return whole;
}

static bool measure(const struct room *room, uint64_t deadline, struct amounts *held)
{
	struct census census = {0};

	FOR_EACH(place, &room->places)
		if (!count_place(&census, *place, deadline))
			return false;
	*held = census.held;
	return true;
}

struct disk {
	struct amounts free, reserve;
};

/* Where inodes are not counted, their reserve is 0. */
static bool look_at_disk(const struct room *room, struct disk *disk)
{
	struct statvfs status;

	if (fstatvfs(room->places.items[0], &status) < 0)
		return false;
	disk->free.of[BLOCKS] = (uint64_t)status.f_bavail * status.f_frsize;
	disk->free.of[INODES] = MIN(status.f_ffree, UINT64_MAX / INODE_BYTES) * INODE_BYTES;
	disk->reserve.of[BLOCKS] =
		MIN(room->keep_free, (uint64_t)status.f_blocks * status.f_frsize / RESERVE_SHARE);
	disk->reserve.of[INODES] =
		MIN(room->keep_free / INODE_BYTES, status.f_files / RESERVE_SHARE) * INODE_BYTES;
	return true;
}

static bool lacks(const struct disk *disk, enum kind kind)
{
	return disk->free.of[kind] < disk->reserve.of[kind];
}

/* The time in which the fastest writer would reach the reserve, or in it use up its slack. */
static uint64_t gap(const struct room *room, const struct disk *disk)
{
	uint64_t milliseconds = MOST_GAP_MS;

	for (enum kind kind = 0; kind < KINDS; kind++) {
		uint64_t way = lacks(disk, kind) ? room->slack.of[kind]
						 : disk->free.of[kind] - disk->reserve.of[kind];

		if (disk->reserve.of[kind])
			milliseconds = MIN(milliseconds, way / FASTEST_BYTES_A_MS);
	}
	return MAX(milliseconds, LEAST_GAP_MS) * NS_PER_MS;
}

static void begin_shortage(struct room *room, const struct disk *disk, uint64_t deadline)
{
	room->is_short = true;
	room->was_measured = measure(room, deadline, &room->held);
	room->mark = disk->free;
	for (enum kind kind = 0; kind < KINDS; kind++)
		room->slack.of[kind] =
			MIN(disk->free.of[kind], disk->reserve.of[kind]) / SLACK_SHARE + MIB;
}

static bool has_shrunk(struct room *room, const struct disk *disk)
{
	bool shrunk = false;

	for (enum kind kind = 0; kind < KINDS; kind++) {
		uint64_t free = disk->free.of[kind];
		uint64_t *mark = &room->mark.of[kind];

		*mark = MAX(*mark, free);
		shrunk |= lacks(disk, kind) && *mark - free > MIN(room->slack.of[kind], free);
	}
	return shrunk;
}

static bool has_grown(struct room *room, const struct disk *disk, uint64_t deadline)
{
	struct amounts held;

	room->mark = disk->free;
	if (!room->was_measured || !measure(room, deadline, &held))
		return true;
	for (enum kind kind = 0; kind < KINDS; kind++)
		if (lacks(disk, kind) && held.of[kind] > room->held.of[kind] + room->slack.of[kind])
			return true;
	return false;
}

bool room_is_taken(struct room *room, uint64_t deadline, uint64_t *due)
{
	const uint64_t start = clock_now();
	struct disk disk = {0};

	if (!look_at_disk(room, &disk) || (!lacks(&disk, BLOCKS) && !lacks(&disk, INODES)))
		room->is_short = false;
	else if (!room->is_short)
		begin_shortage(room, &disk, deadline);
	else if (has_shrunk(room, &disk) && has_grown(room, &disk, deadline))
		return true;
	*due = deadline_after(MAX(gap(room, &disk), REST_FACTOR * (clock_now() - start)));
	return false;
}
