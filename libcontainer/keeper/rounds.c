#include "keeper/rounds.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/number.h"
#include "policy/empty_network.h"
#include "policy/places.h"

#define TWINS_GAP NS_PER_SECOND
#define NETWORK_GAP (20 * NS_PER_MS)

int rounds_add_twins(struct arena *arena, struct rounds *rounds, const struct spec *spec, int root,
		     struct error *err)
{
	FOR_EACH(mount, &spec->mounts) {
		struct twin twin;
		int opened = mount->tending == TEND_TWIN || mount->tending == TEND_REPORT
				     ? twin_open(mount, root, &twin, err)
				     : 0;

		if (opened < 0)
			return -1;
		if (!opened)
			continue;
		*list_add(arena, &rounds->twins) = twin;
		if (twin.is_report)
			continue;
		rounds->capabilities |= 1ULL << CAP_DAC_OVERRIDE;
		*list_add(arena, &rounds->files) =
			(struct file_grant){twin.copy, LANDLOCK_ACCESS_FS_WRITE_FILE};
	}
	rounds->twins_due = deadline_after(TWINS_GAP);
	return 0;
}

static struct room *room_on(struct arena *arena, struct rounds *rounds, dev_t device,
			    uint64_t keep_free)
{
	struct room *room;

	FOR_EACH(disk, &rounds->disks)
		if (disk->device == device)
			return disk->room;
	room = room_new(arena, keep_free);
	*list_add(arena, &rounds->disks) = (struct watched_disk){device, room};
	return room;
}

static int watch_volume(struct arena *arena, struct rounds *rounds, const struct mount *mount,
			uint64_t keep_free, struct error *err)
{
	int fd = judged_source_open(mount, err);
	struct stat status;

	if (fd < 0)
		return -1;
	room_add(arena, room_on(arena, rounds, mount->judged.device, keep_free), fd);
	rounds->capabilities |= 1ULL << CAP_KILL | 1ULL << CAP_DAC_READ_SEARCH;
	if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
		*list_add(arena, &rounds->files) =
			(struct file_grant){fd, LANDLOCK_ACCESS_FS_READ_DIR};
	return 0;
}

static int watch_network(struct rounds *rounds, int init, struct error *err)
{
	static const char key[] = "\nPid:";
	AUTO_FREE struct arena arena = {0};
	struct text about = {.arena = &arena};
	const char *pid;

	if (file_read(AT_FDCWD, arena_printf(&arena, "/proc/self/fdinfo/%d", init), MIB, &about,
		      err) < 0)
		return -1;
	pid = strstr(text_string(&about), key);
	if (!pid)
		return fail(err, "the kernel does not tell the container's pid");
	rounds->interfaces =
		empty_network_open(&arena, (pid_t)strtol(pid + strlen(key), NULL, 10), err);
	if (rounds->interfaces < 0)
		return -1;
	rounds->network_due = clock_now();
	rounds->capabilities |= 1ULL << CAP_KILL;
	return 0;
}

int rounds_add_bounds(struct arena *arena, struct rounds *rounds, const struct spec *spec,
		      const struct hardening *hardening, int init, struct error *err)
{
	FOR_EACH(mount, &spec->mounts)
		if (mount->tending == TEND_ROOM &&
		    watch_volume(arena, rounds, mount, hardening->keep_free, err) < 0)
			return -1;
	return hardening->needs_empty_network ? watch_network(rounds, init, err) : 0;
}

uint64_t rounds_due(const struct rounds *rounds)
{
	uint64_t due = rounds->network_due ?: NO_DEADLINE;

	FOR_EACH(disk, &rounds->disks)
		due = MIN(due, disk->due);
	return rounds->twins.count ? MIN(due, rounds->twins_due) : due;
}

void rounds_reconcile(struct rounds *rounds)
{
	FOR_EACH(twin, &rounds->twins)
		twin_reconcile(twin);
	rounds->twins_due = deadline_after(TWINS_GAP);
}

/* Until the start, an interface is for `start` to refuse, which can say why. */
static bool is_connected(struct rounds *rounds, bool started)
{
	AUTO_FREE struct arena arena = {0};
	struct error err;

	rounds->network_due = deadline_after(NETWORK_GAP);
	return started && empty_network_recheck(&arena, rounds->interfaces, &err) < 0;
}

enum ended_by rounds_make(struct rounds *rounds, bool started, uint64_t deadline)
{
	const uint64_t now = clock_now();

	if (rounds->network_due && now >= rounds->network_due && is_connected(rounds, started))
		return ENDED_BY_NETWORK;
	FOR_EACH(disk, &rounds->disks)
		if (now >= disk->due && room_is_taken(disk->room, deadline, &disk->due))
			return clock_now() < deadline ? ENDED_BY_DISK : ENDED_BY_ITSELF;
	if (now >= rounds->twins_due)
		rounds_reconcile(rounds);
	return ENDED_BY_ITSELF;
}

void rounds_finish(struct rounds *rounds)
{
	rounds_reconcile(rounds);
	FOR_EACH(twin, &rounds->twins)
		twin_close(twin);
	rounds->twins.count = 0;
}
