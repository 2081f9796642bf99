#include "checkpoint/stdio_pipes.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "checkpoint/manifest.h"

#define DESCRIPTORS_FILE "descriptors.json"
#define PIPE_PREFIX "pipe:"

enum { STREAMS = 3 };

/* A descriptor of the container's that is one end of a pipe. */
struct pipe_end {
	const char *name;
	bool writes;
	pid_t pid;
	int fd;
};

struct pipe_ends {
	LIST_OF(struct pipe_end);
};

static int compare_ends(const void *left, const void *right)
{
	const struct pipe_end *a = left;
	const struct pipe_end *b = right;

	return strcmp(a->name, b->name) ?: a->writes - b->writes;
}

/* A process that has ended has none. */
static void add_ends_of(struct arena *arena, pid_t pid, struct pipe_ends *ends)
{
	AUTO_CLOSE int dir =
		open(arena_printf(arena, "/proc/%d/fd", pid), O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct strings numbers = {0};
	struct error ignored;

	if (dir >= 0)
		directory_list(arena, dir, ".", &numbers, &ignored);
	FOR_EACH(number, &numbers) {
		const char *name = link_read(arena, dir, *number);
		struct stat link;
		uint32_t fd;

		/* The link's own mode tells how the file is open. */
		if (name && text_after(name, PIPE_PREFIX) && parse_u32(*number, &fd) &&
		    fstatat(dir, *number, &link, AT_SYMLINK_NOFOLLOW) == 0)
			*list_add(arena, ends) =
				(struct pipe_end){name, link.st_mode & S_IWUSR, pid, (int)fd};
	}
}

static bool has_far_end(const struct pipe_end *end)
{
	AUTO_CLOSE int pidfd = pidfd_open(end->pid, 0);
	AUTO_CLOSE int fd = pidfd < 0 ? -1 : pidfd_getfd(pidfd, end->fd, 0);

	return fd >= 0 && poll(&(struct pollfd){.fd = fd}, 1, 0) == 0;
}

/*
 * How well an end fits a stream; 0 is not at all. Programs move their streams about, as `exec >log`
 * does, so the first process need not have them where they were at its start.
 */
static int fit_of(const struct subject *subject, const struct pipe_ends *ends,
		  const struct pipe_end *end, int stream)
{
	const struct pipe_end opposite = {end->name, !end->writes};

	if (end->writes != (stream != STDIN_FILENO) ||
	    bsearch(&opposite, ends->items, ends->count, sizeof(*end), compare_ends))
		return 0;
	if (end->pid == subject->pid && end->fd == stream)
		return 3;
	if (!has_far_end(end))
		return 0;
	return end->fd == stream ? 2 : 1;
}

static void choose(const struct subject *subject, const struct pipe_ends *ends,
		   struct strings *names)
{
	for (int fit = 3; fit > 0; fit--)
		for (int stream = 0; stream < STREAMS; stream++)
			FOR_EACH(end, ends)
				if (!*names->items[stream] && !strings_contain(names, end->name) &&
				    fit_of(subject, ends, end, stream) == fit)
					names->items[stream] = end->name;
}

int stdio_pipes_store(const struct subject *subject, int image, struct error *err)
{
	struct arena *arena = subject->arena;
	struct strings names = {0};
	struct pipe_ends ends = {0};
	struct ids pids = {0};
	struct text text;

	if (cgroup_processes(arena, subject->cgroup, &pids, err) < 0)
		return -1;
	FOR_EACH(pid, &pids)
		add_ends_of(arena, (pid_t)*pid, &ends);
	if (ends.count)
		qsort(ends.items, ends.count, sizeof(*ends.items), compare_ends);
	for (int stream = 0; stream < STREAMS; stream++)
		strings_add(arena, &names, "");
	choose(subject, &ends, &names);

	/* runc passes over this entry. To us it tells that the image had a manifest. */
	strings_add(arena, &names, MANIFEST_FILE);
	text = json_encode_text(arena, &json_strings, &names, NULL);
	return file_replace(image, DESCRIPTORS_FILE, text.data, text.length, 0600, err);
}

int stdio_pipes_load(struct arena *arena, int image, bool has_manifest, const char *names[3],
		     struct error *err)
{
	struct strings found = {0};

	if (json_decode_file(arena, image, DESCRIPTORS_FILE, &json_strings, &found, err) < 0)
		return err->code == ENOENT
			       ? fail(err,
				      "it holds no checkpoint, or is cut short: " DESCRIPTORS_FILE
				      " is missing")
			       : -1;
	if (!has_manifest && strings_contain(&found, MANIFEST_FILE))
		return fail(err, "it is cut short: " MANIFEST_FILE " is missing");
	for (size_t i = 0; i < STREAMS; i++)
		names[i] =
			i < found.count && found.items[i] && text_after(found.items[i], PIPE_PREFIX)
				? found.items[i]
				: NULL;
	return 0;
}
