#include "state/history.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"

#define DIRECTORY "%s/history.v1"

static const struct {
	const char *name;
	uint32_t entries;
	size_t entry_bytes;
} rings[HISTORY_RINGS] = {
	[HISTORY_QUIET] = {"quiet", 128, 16 * KIB},
	[HISTORY_TROUBLED] = {"troubled", 128, 32 * KIB},
	[HISTORY_LEARNED] = {"learned", 32, 128 * KIB},
};

size_t history_entry_bytes(enum history_ring ring)
{
	return rings[ring].entry_bytes;
}

static const char *entry_name(struct arena *arena, enum history_ring ring, uint32_t turn)
{
	return arena_printf(arena, "%s.%u", rings[ring].name, turn % rings[ring].entries);
}

/* The room is taken first, since a store to a hole on a full disk would be SIGBUS. */
static int take_turn(int dir, enum history_ring ring, uint32_t *turn, struct error *err)
{
	const size_t size = HISTORY_RINGS * sizeof(*turn);
	AUTO_CLOSE int fd = openat(dir, "turns", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	uint32_t *turns;

	if (fd < 0 || (errno = posix_fallocate(fd, 0, size)) != 0 ||
	    (turns = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED)
		return fail_errno(err, "take a turn");
	*turn = __atomic_fetch_add(&turns[ring], 1, __ATOMIC_RELAXED);
	munmap(turns, size);
	return 0;
}

int history_add(const char *shared_directory, enum history_ring ring, const struct text *entry,
		struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, DIRECTORY, shared_directory);
	AUTO_CLOSE int dir = directory_open_or_make(path, 0700, err);
	AUTO_CLOSE int fd = -1;
	uint32_t turn;

	if (entry->length > rings[ring].entry_bytes)
		return fail_code(err, EFBIG, "the entry is too long");
	if (dir < 0 || take_turn(dir, ring, &turn, err) < 0)
		return fail_context(err, "%s", path);
	fd = openat(dir, entry_name(&arena, ring, turn),
		    O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0 || fd_write_all(fd, entry->data, entry->length) < 0)
		return fail_errno(err, "write to %s", path);
	return 0;
}

int history_read(struct arena *arena, const char *shared_directory, struct strings *entries,
		 struct error *err)
{
	const char *path = arena_printf(arena, DIRECTORY, shared_directory);
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", path);
	for (enum history_ring ring = 0; ring < HISTORY_RINGS; ring++) {
		for (uint32_t turn = 0; turn < rings[ring].entries; turn++) {
			struct text entry = {.arena = arena};

			if (file_read(dir, entry_name(arena, ring, turn), rings[ring].entry_bytes,
				      &entry, err) == 0)
				strings_add(arena, entries, text_string(&entry));
			else if (err->code != ENOENT && err->code != EFBIG)
				return fail_context(err, "%s", path);
		}
	}
	return 0;
}
