#include "serve/root/subgroup.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "cgroup/cgroup.h"

#define SUBGROUP "service"
#define CLERKS "clerks"

static int open_own_cgroup(struct arena *arena, struct error *err)
{
	struct text text = {.arena = arena};
	struct strings lines;

	if (file_read(AT_FDCWD, "/proc/self/cgroup", MIB, &text, err) < 0)
		return -1;
	lines = text_lines(arena, text_string(&text));
	FOR_EACH(line, &lines) {
		const char *path = text_after(*line, "0::");
		int fd;

		if (!path)
			continue;
		path = arena_printf(arena, "/sys/fs/cgroup%s", path);
		fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		return fd < 0 ? fail_errno(err, "open %s", path) : fd;
	}
	return fail(err, "/proc/self/cgroup names no cgroup");
}

int subgroup_enter(struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text members = {.arena = &arena};
	AUTO_CLOSE int own = -1;

	if (cgroup_detect_layout() != CGROUP_V2)
		return 0;
	own = open_own_cgroup(&arena, err);
	if (own < 0 || file_read(own, "cgroup.procs", 64 * MIB, &members, err) < 0)
		return -1;
	if (!text_equal(text_string(&members), arena_printf(&arena, "%d\n", getpid())))
		return 0;
	if (mkdirat(own, SUBGROUP, 0755) < 0 && errno != EEXIST)
		return fail_errno(err, "make the cgroup " SUBGROUP);
	return file_write(own, SUBGROUP "/cgroup.procs", "0", err);
}

/* On v2 a cgroup with limits below it can hold no process, so whatever keeps it alive moves too. */
static int move_down(struct arena *arena, const char *directory, struct error *err)
{
	AUTO_CLOSE int other = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct text members = {.arena = arena};
	struct strings pids;

	if (other < 0 || (mkdirat(other, CLERKS, 0755) < 0 && errno != EEXIST))
		return fail_errno(err, "make %s/" CLERKS, directory);
	if (file_read(other, "cgroup.procs", MIB, &members, err) < 0)
		return -1;
	pids = text_lines(arena, text_string(&members));
	strings_add(arena, &pids, "0");
	FOR_EACH(pid, &pids)
		if (file_write(other, CLERKS "/cgroup.procs", *pid, err) < 0 && err->code != ESRCH)
			return -1;
	return 0;
}

int subgroup_enter_other(const char *path, struct error *err)
{
	const char *hierarchies = cgroup_detect_layout() == CGROUP_V2 ? "" : "/*";
	AUTO_FREE struct arena arena = {0};
	glob_t found;
	int result = 0;

	if (glob(arena_printf(&arena, "/sys/fs/cgroup%s%s/", hierarchies, path), 0, NULL, &found))
		return fail_code(err, ENOENT, "there is no such cgroup");
	for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
		result = move_down(&arena, found.gl_pathv[i], err);
	globfree(&found);
	return result;
}
