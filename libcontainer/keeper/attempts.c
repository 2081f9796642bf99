#include "keeper/attempts.h"

#include <limits.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"
#include "confine/watched_calls.h"

#define ATTEMPTS_FILE "attempts.v1"
#define MAX_BYTES (128 * KIB)

/* One watched call, while it waits. */
struct sighting {
	struct arena *arena;
	const struct attempts *attempts;
	const struct seccomp_notif *request;
};

int attempts_make_file(int dir, struct error *err)
{
	int file = openat(dir, ATTEMPTS_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return file < 0 ? fail_errno(err, "create " ATTEMPTS_FILE) : file;
}

static const char *path_of(struct sighting *seen, int fd)
{
	return link_read(seen->arena, seen->attempts->proc,
			 arena_printf(seen->arena, "self/fd/%d", fd));
}

/* The kernel spells a path from the top of its mounts, which after a chroot is above the root. */
static const char *in_container(struct sighting *seen, const char *path)
{
	const char *top = path_of(seen, seen->attempts->root);
	const char *rest = top && path ? path_below(path, top) : NULL;

	return rest ? arena_printf(seen->arena, "/%s", rest) : NULL;
}

/* The path of those arguments, from the container's root and not yet resolved. Or NULL. */
static const char *read_path(struct sighting *seen, struct path_arguments where)
{
	const struct seccomp_notif *request = seen->request;
	struct arena *arena = seen->arena;
	int dir = where.dir < 0 ? AT_FDCWD : (int)request->data.args[where.dir];
	AUTO_CLOSE int memory =
		openat(seen->attempts->proc, arena_printf(arena, "%u/mem", request->pid),
		       O_RDONLY | O_CLOEXEC);
	char given[PATH_MAX + 1] = "";
	const char *base = dir == AT_FDCWD ? "cwd" : arena_printf(arena, "fd/%d", dir);

	if (memory < 0 ||
	    pread(memory, given, PATH_MAX, (off_t)request->data.args[where.path]) <= 0)
		return NULL;
	base = arena_printf(arena, "%u/%s", request->pid, given[0] == '/' ? "root" : base);
	base = in_container(seen, link_read(arena, seen->attempts->proc, base));
	return base ? arena_printf(arena, "%s/%s", base, given) : NULL;
}

/* NULL for all but a directory of the root's own mount, so no file system can make us wait. */
static const char *resolve(struct sighting *seen, const char *path)
{
	AUTO_CLOSE int dir =
		open_resolving(seen->attempts->root, path, O_PATH | O_DIRECTORY, 0,
			       RESOLVE_IN_ROOT | RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS);

	return dir < 0 ? NULL : in_container(seen, path_of(seen, dir));
}

static const char *directory_of(struct sighting *seen, struct path_arguments where, bool itself)
{
	const char *path = read_path(seen, where);
	size_t length = path ? strlen(path) : 0;

	if (!path)
		return NULL;
	while (length > 1 && path[length - 1] == '/')
		length--;
	path = arena_copy(seen->arena, path, length);
	return resolve(seen, itself ? path : path_parent(seen->arena, path));
}

static bool is_known(const struct moves *notes, struct move move)
{
	FOR_EACH(note, notes)
		if (text_equal(note->from, move.from) && text_equal(note->to, move.to))
			return true;
	return false;
}

/* A "chown -R" leaves its traces anyway, and must leave room for the moves. */
void attempts_note(struct attempts *attempts, int call, const struct seccomp_notif *request)
{
	const struct watched_call *watched = watched_call(call);
	const bool moves = watched->to.path >= 0;
	AUTO_FREE struct arena scratch = {0};
	struct sighting seen = {&scratch, attempts, request};
	struct text pair = {.arena = &scratch};
	struct move move;

	if (attempts->bytes >= (moves ? MAX_BYTES : MAX_BYTES / 2))
		return;
	move.from = directory_of(&seen, watched->from, !moves);
	move.to = moves ? directory_of(&seen, watched->to, false) : move.from;
	if (!move.from || !move.to || is_known(&attempts->noted, move))
		return;
	*list_add(attempts->arena, &attempts->noted) = (struct move){
		arena_strdup(attempts->arena, move.from), arena_strdup(attempts->arena, move.to)};
	text_add_bytes(&pair, move.from, strlen(move.from) + 1);
	text_add_bytes(&pair, move.to, strlen(move.to) + 1);
	attempts->bytes += pair.length;
	fd_write_all(attempts->file, pair.data, pair.length);
}

/* The text has a NUL beyond its length, so a pair that is being written ends too. */
void attempts_read(struct arena *arena, int dir, struct writes *writes)
{
	struct text notes = {.arena = arena};
	struct error unreadable;
	size_t at = 0;

	if (file_read(dir, ATTEMPTS_FILE, 2 * MAX_BYTES, &notes, &unreadable) < 0 ||
	    notes.length >= MAX_BYTES)
		writes->cut = true;
	while (at < notes.length) {
		struct move move = {notes.data + at};

		at += strlen(move.from) + 1;
		if (at >= notes.length)
			break;
		move.to = notes.data + at;
		at += strlen(move.to) + 1;
		if (at <= notes.length)
			writes_add_attempt(arena, writes, move);
	}
}
