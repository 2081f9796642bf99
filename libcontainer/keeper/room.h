/*
 * The last room on a disk, which an image must not take by declaring a volume. Such a volume may
 * hold a database, so its writes go to the disk, and no cap can be put on them there.
 *
 * So the keeper looks at the disk's free room, more often the less there is. Once that is below the
 * reserve, it measures the volumes, and again whenever more is gone. A container whose volumes go
 * on growing is ended, as a crash would end it. One that only shares a full disk is left alone.
 */
#pragma once

#include "base/clock.h"
#include "base/list.h"

/* Volumes with more names, or deeper ones, cannot be measured. All that goes counts as theirs. */
#define ROOM_MOST_NAMES 200000
#define ROOM_MOST_DEPTH 64

struct room;

/* For one disk. The reserve is `keep_free`, or a twentieth if that is less. */
struct room *room_new(struct arena *arena, uint64_t keep_free) NEVER_NULL;

/* Takes a volume or a file on that disk, which may be open with O_PATH. */
void room_add(struct arena *arena, struct room *room, int fd);

/*
 * Returns whether the container must be ended. Else *due is when to look again. A measurement
 * gives up at `deadline`.
 */
bool room_is_taken(struct room *room, uint64_t deadline, uint64_t *due);
