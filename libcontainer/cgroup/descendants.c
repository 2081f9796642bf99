#include "cgroup/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "cgroup/control.h"

#define OPEN_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Going down into a child, or back up from it. */
struct step {
	const char *name;
	bool up;
};

struct descent {
	struct arena *arena;
	LIST_OF(struct step); /* a stack */
	cgroup_visitor *visit;
	void *data;
	bool prunes;
};

static int add_children(struct descent *walk, int dir, struct error *err)
{
	_Alignas(struct dirent64) char buffer[8192];
	ssize_t size;

	while ((size = getdents64(dir, buffer, sizeof(buffer))) > 0) {
		for (const char *next = buffer; next < buffer + size;) {
			const struct dirent64 *entry = (const void *)next;
			const char *name = entry->d_name;

			next += entry->d_reclen;
			if (entry->d_type == DT_DIR && !text_equal(name, ".") &&
			    !text_equal(name, ".."))
				*list_add(walk->arena, walk) =
					(struct step){arena_strdup(walk->arena, name)};
		}
	}
	return size < 0 ? fail_errno(err, "list a cgroup") : 0;
}

static int go_down(struct descent *walk, int *dir, const char *name, struct error *err)
{
	int child = openat(*dir, name, OPEN_FLAGS);

	if (child < 0)
		return fail_errno(err, "open %s", name);
	if (*dir != AT_FDCWD)
		*list_add(walk->arena, walk) = (struct step){name, true};
	fd_replace(dir, child);
	if (walk->visit && walk->visit(*dir, walk->data, err) < 0 && !control_is_gone(err->code))
		return -1;
	return add_children(walk, *dir, err);
}

/* No cgroup can be moved to another parent, so ".." is the way that we came. */
static int go_up(const struct descent *walk, int *dir, const char *name, struct error *err)
{
	fd_replace(dir, openat(*dir, "..", OPEN_FLAGS));
	if (*dir < 0)
		return fail_errno(err, "open the parent of %s", name);
	if (walk->prunes && unlinkat(*dir, name, AT_REMOVEDIR) < 0)
		return fail_errno(err, "rmdir %s", name);
	return 0;
}

static int walk_from(const char *top, struct descent walk, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int dir = AT_FDCWD;

	walk.arena = &arena;
	*list_add(&arena, &walk) = (struct step){top};
	while (walk.count) {
		struct step step = walk.items[--walk.count];
		int result = step.up ? go_up(&walk, &dir, step.name, err)
				     : go_down(&walk, &dir, step.name, err);

		if (result < 0 && (dir == -1 || !control_is_gone(err->code)))
			return fail_context(err, "in %s", top);
	}
	return 0;
}

int descendants_visit(const char *top, cgroup_visitor *visit, void *data, struct error *err)
{
	return walk_from(top, (struct descent){.visit = visit, .data = data}, err);
}

int descendants_remove(const char *top, struct error *err)
{
	return walk_from(top, (struct descent){.prunes = true}, err);
}
