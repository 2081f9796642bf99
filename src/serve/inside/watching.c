/* Watching a directory, or a whole tree, through inotify. */
#include <search.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "serve/inside/operations.h"
#include "serve/inside/report.h"

#define HEEDED (IN_CREATE | IN_MOVED_TO | IN_MODIFY | IN_DELETE | IN_MOVED_FROM | IN_ATTRIB)

struct watched {
	int number;
	char *path;
};

struct tree_watch {
	const char *top;
	int top_number;
	bool recursive;
	int inotify;
	void *directories; /* a tree of struct watched */
};

static int by_number(const void *a, const void *b)
{
	return ((const struct watched *)a)->number - ((const struct watched *)b)->number;
}

static struct watched *find(struct tree_watch *watch, int number)
{
	struct watched **found = tfind(&(struct watched){number}, &watch->directories, by_number);

	return found ? *found : NULL;
}

static void forget(struct tree_watch *watch, struct watched *directory)
{
	tdelete(directory, &watch->directories, by_number);
	free(directory->path);
	free(directory);
}

/* A directory that has moved keeps its number, and so gets its new path here. */
static int add_directory(struct tree_watch *watch, const char *path, uint32_t flags,
			 struct error *err)
{
	int number = inotify_add_watch(watch->inotify, path,
				       HEEDED | IN_ONLYDIR | IN_EXCL_UNLINK | flags);
	struct watched *directory;

	if (number < 0)
		return fail_errno(err, "watch %s", path);
	if (find(watch, number))
		forget(watch, find(watch, number));
	directory = malloc(sizeof(*directory));
	if (!directory)
		out_of_memory();
	*directory = (struct watched){number, strdup(path)};
	if (!directory->path || !tsearch(directory, &watch->directories, by_number))
		out_of_memory();
	return number;
}

static int tell(struct tree_watch *watch, const char *path, enum file_change change,
		struct error *err)
{
	return report_change(path, path_below(path, watch->top), change, err);
}

/* Unless it is no directory that the user may see: only a lack of room is an error. */
static int add_if_directory(struct tree_watch *watch, const char *path, struct error *err)
{
	if (add_directory(watch, path, IN_DONT_FOLLOW, err) >= 0)
		return 1;
	return err->code == ENOSPC || err->code == ENOMEM ? -1 : 0;
}

/* What is made in a new directory before it is watched would go unseen, hence `is_new`. */
/* NOLINTNEXTLINE(misc-no-recursion): a path's length bounds the depth. */
static int add_below(struct tree_watch *watch, const char *path, bool is_new, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names = {0};

	directory_list(&arena, AT_FDCWD, path, &names, err);
	FOR_EACH(name, &names) {
		const char *child = path_absolute(&arena, path, *name);
		int added = add_if_directory(watch, child, err);

		if (added < 0 || (is_new && tell(watch, child, FILE_CREATED, err) < 0) ||
		    (added && add_below(watch, child, is_new, err) < 0))
			return -1;
	}
	return 0;
}

static enum file_change change_of(uint32_t mask)
{
	return mask & (IN_CREATE | IN_MOVED_TO) ? FILE_CREATED
	       : mask & IN_MODIFY		? FILE_WRITTEN
	       : mask & IN_DELETE		? FILE_REMOVED
	       : mask & IN_MOVED_FROM		? FILE_RENAMED
						: FILE_CHMOD;
}

static int take_change(struct tree_watch *watch, const char *directory,
		       const struct inotify_event *event, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = path_absolute(&arena, directory, event->name);
	int added = 0;

	if (watch->recursive && event->mask & IN_ISDIR && change_of(event->mask) == FILE_CREATED)
		added = add_if_directory(watch, path, err);
	if (added < 0 || tell(watch, path, change_of(event->mask), err) < 0)
		return -1;
	return added ? add_below(watch, path, event->mask & IN_CREATE, err) : 0;
}

static int take_event(struct tree_watch *watch, const struct inotify_event *event,
		      struct error *err)
{
	struct watched *directory = find(watch, event->wd);

	if (event->mask & IN_Q_OVERFLOW)
		return fail_code(err, EIO, "changes came faster than they were read");
	if (event->mask & IN_IGNORED && event->wd == watch->top_number)
		return fail_code(err, ENOENT, "%s has been removed", watch->top);
	if (directory && event->mask & IN_IGNORED)
		forget(watch, directory);
	else if (directory && event->len && event->mask & HEEDED)
		return take_change(watch, directory->path, event, err);
	return 0;
}

int inside_watch(const char *path, char *const *more, struct error *err)
{
	static alignas(struct inotify_event) char buffer[64 * KIB];
	struct tree_watch watch = {path, .recursive = more[0],
				   .inotify = inotify_init1(IN_CLOEXEC)};
	ssize_t size;

	if (watch.inotify < 0)
		return fail_errno(err, "watch %s", path);
	watch.top_number = add_directory(&watch, path, 0, err);
	if (watch.top_number < 0 || (watch.recursive && add_below(&watch, path, false, err) < 0) ||
	    report_entry(path, err) < 0)
		return -1;
	while ((size = read(watch.inotify, buffer, sizeof(buffer))) > 0)
		for (const char *at = buffer; at < buffer + size;) {
			const struct inotify_event *event = (const void *)at;

			if (take_event(&watch, event, err) < 0)
				return -1;
			at += sizeof(*event) + event->len;
		}
	return fail_errno(err, "watch %s", path);
}
