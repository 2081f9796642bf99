/* Removes a hostile tree, holding one directory of it open at a time. */
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "copy/below.h"

struct doomed_directory {
	struct doomed_directory *parent;
	struct stat status;
	struct strings names;
	size_t next; /* of the names, the first that is still there */
};

static int descend(struct arena *arena, struct doomed_directory **level, int *dir,
		   struct error *err)
{
	struct doomed_directory *inner = arena_new(arena, struct doomed_directory);
	const char *name = (*level)->names.items[(*level)->next];

	fd_replace(dir, below_open(*dir, name, O_PATH | O_DIRECTORY, err));
	if (*dir < 0 || directory_list(arena, *dir, ".", &inner->names, err) < 0)
		return fail_context(err, "remove %s", name);
	if (fstat(*dir, &inner->status) < 0)
		return fail_errno(err, "stat %s", name);
	inner->parent = *level;
	*level = inner;
	return 0;
}

int copy_remove(int dir, const char *name, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct doomed_directory top = {0};
	struct doomed_directory *level = &top;
	AUTO_CLOSE int current = fcntl(dir, F_DUPFD_CLOEXEC, 0);

	if (current < 0 || fstat(current, &top.status) < 0)
		return fail_errno(err, "remove %s", name);
	strings_add(&arena, &top.names, name);
	while (top.next == 0) {
		bool is_emptied = level->next == level->names.count;

		if (is_emptied) {
			level = level->parent;
			fd_replace(&current, below_open_parent(current, &level->status, err));
			if (current < 0)
				return -1;
		}
		name = level->names.items[level->next];
		if (unlinkat(current, name, is_emptied ? AT_REMOVEDIR : 0) == 0 || errno == ENOENT)
			level->next++;
		else if (errno != EISDIR)
			return fail_errno(err, "remove %s", name);
		else if (descend(&arena, &level, &current, err) < 0)
			return -1;
	}
	return 0;
}
