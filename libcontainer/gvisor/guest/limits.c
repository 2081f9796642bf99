#include "gvisor/guest/limits.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "gvisor/guest/calls.h"

#define MOST_UNCOUNTED 2

struct limit {
	uint64_t soft, hard;
};

static long read_number(const char *path)
{
	static char text[32];
	const char *digits = text;
	long fd = CALL(SYS_openat, AT_FDCWD, path, O_RDONLY);
	long length = CALL(SYS_read, fd, text, sizeof(text) - 1);

	CALL(SYS_close, fd);
	text[length < 0 ? 0 : length] = 0;
	return take_number(&digits);
}

long limits_most_tasks(void)
{
	return read_number(GUEST_CGROUPS "pids/pids.max");
}

long limits_current_tasks(void)
{
	return read_number(GUEST_CGROUPS "pids/pids.current");
}

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

long limits_bind(long uncounted)
{
	long most = limits_most_tasks();
	uint64_t allowed = most > uncounted ? (uint64_t)(most - uncounted) : 0;
	struct limit own = {0, 0};
	long result = CALL(SYS_prlimit64, 0, RLIMIT_NPROC, NULL, &own);

	if (result < 0 || !most)
		return result;
	own = (struct limit){least(own.soft, allowed), least(own.hard, allowed)};
	return CALL(SYS_prlimit64, 0, RLIMIT_NPROC, &own, NULL);
}

/* A lower limit than ours is the config's or the process's own, and is never raised. */
static uint64_t moved(uint64_t limit, uint64_t old, uint64_t new)
{
	bool is_ours = limit <= old && limit + MOST_UNCOUNTED >= old && new + limit >= old;

	return is_ours ? new + limit - old : least(limit, new);
}

static long rebind_processes(long old, long new)
{
	static struct dirent64 entries[64];
	long directory = CALL(SYS_openat, AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY);
	long size;

	while ((size = CALL(SYS_getdents64, directory, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (void *)((char *)entries + at);
			const char *name = entry->d_name;
			long pid = take_number(&name);
			struct limit its = {0, 0};

			at += entry->d_reclen;
			if (!pid || CALL(SYS_prlimit64, pid, RLIMIT_NPROC, NULL, &its) < 0)
				continue;
			its = (struct limit){moved(its.soft, old, new), moved(its.hard, old, new)};
			CALL(SYS_prlimit64, pid, RLIMIT_NPROC, &its, NULL);
		}
	}
	CALL(SYS_close, directory);
	return size;
}

static long write_file(const char *path, const char *value)
{
	long fd = CALL(SYS_openat, AT_FDCWD, path, O_WRONLY);
	size_t length = 0;
	long result;

	while (value[length])
		length++;
	result = fd < 0 ? fd : CALL(SYS_write, fd, value, length);
	CALL(SYS_close, fd);
	return result;
}

long limits_change(const char *const *pairs)
{
	long old = limits_most_tasks();
	long result = 0;
	long new;

	for (; result >= 0 && pairs[0]; pairs += 2)
		result = write_file(pairs[0], pairs[1]);
	new = limits_most_tasks();
	return result < 0 || new == old || CALL(SYS_getpid) == 1 ? result
								 : rebind_processes(old, new);
}
