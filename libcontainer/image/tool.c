#include "image/tool.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/number.h"
#include "base/process.h"
#include "image/hostile.h"
#include "image/tool_child.h"
#include "launch/birth.h"

#define MOST_PRINTED (4 * MIB)
#define GLANCE_NS (10 * NS_PER_MS)
#define MEASURE_NS (200 * NS_PER_MS)
#define STALL_MINUTES 5

/* What is left free: this share of a file system, or these amounts where they are less. */
enum { RESERVE_SHARE = 20, RESERVE_INODES = 65536 };
#define RESERVE_BYTES GIB

struct tool_watch {
	const struct tool *tool;
	int process; /* a pidfd */
	int64_t bytes;
	uint64_t next_measure, stalled;
};

const char *tool_find(struct arena *arena, const char *name, struct error *err)
{
	const char *search = getenv("PATH");
	struct strings directories = text_split(arena, search ? search : "/usr/bin:/bin", ":");

	FOR_EACH(directory, &directories) {
		const char *path = arena_printf(arena, "%s/%s", *directory, name);

		if (path[0] == '/' && access(path, X_OK) == 0)
			return path;
	}
	error_set(err, ENOPKG, "%s is not on the PATH; install the package %s", name, name);
	return NULL;
}

int64_t tool_room_on_disk(const char *path, struct error *err)
{
	struct statvfs disk;
	uint64_t free_bytes, reserve;

	if (statvfs(path, &disk) < 0)
		return fail_errno(err, "stat %s", path);
	free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
	reserve = MIN((uint64_t)disk.f_blocks * disk.f_frsize / RESERVE_SHARE, RESERVE_BYTES);
	if (disk.f_favail < MIN(disk.f_files / RESERVE_SHARE, RESERVE_INODES) ||
	    (disk.f_blocks && free_bytes <= reserve))
		return fail_code(err, ENOSPC,
				 "the disk of the image store is nearly full; free some of it, as "
				 "with `redoubt image remove`");
	return disk.f_blocks ? (int64_t)(free_bytes - reserve) : INT64_MAX;
}

static int measure(struct tool_watch *watch, struct error *err)
{
	const struct tool *tool = watch->tool;
	int64_t bytes = hostile_measure(tool->output, err);

	if (bytes < 0)
		return -1;
	if ((uint64_t)bytes > tool->limit)
		return fail_code(err, EDQUOT,
				 "it is larger than the store's limit of %s; see image_store in "
				 "redoubt-image(8)",
				 format_size(tool->host->arena, tool->limit));
	if (bytes != watch->bytes)
		watch->stalled = deadline_after(NS_PER_SECOND * 60 * STALL_MINUTES);
	watch->bytes = bytes;
	if (tool->progress)
		dprintf(STDERR_FILENO, "\r%s: %ju MiB\033[K", tool->progress,
			(uintmax_t)bytes / MIB);
	return 0;
}

/* The tool stands still meanwhile, or it would outrun a long walk. That takes a tenth of its time.
 */
static int pause_and_measure(struct tool_watch *watch, struct error *err)
{
	uint64_t start = clock_now();

	pidfd_send_signal(watch->process, SIGSTOP, NULL, 0);
	if (measure(watch, err) < 0)
		return -1;
	pidfd_send_signal(watch->process, SIGCONT, NULL, 0);
	watch->next_measure = deadline_after(MAX(MEASURE_NS, 9 * (clock_now() - start)));
	if (clock_now() > watch->stalled)
		return fail_code(err, ETIMEDOUT, "%s made no progress for %d minutes",
				 watch->tool->args.items[0], STALL_MINUTES);
	return 0;
}

static int await_end(struct tool_watch *watch, struct error *err)
{
	for (;;) {
		int ended = process_await_end(watch->process, deadline_after(GLANCE_NS));

		if (ended < 0)
			return fail_errno(err, "wait for %s", watch->tool->args.items[0]);
		if (tool_room_on_disk(watch->tool->output, err) < 0)
			return -1;
		if (ended)
			return measure(watch, err);
		if (clock_now() >= watch->next_measure && pause_and_measure(watch, err) < 0)
			return -1;
	}
}

static void read_printed(int fd, struct text *out)
{
	off_t size = MIN(lseek(fd, 0, SEEK_CUR), (off_t)MOST_PRINTED);
	char *data = arena_array(out->arena, MAX(size, 0) + 1, 1);

	size = size > 0 ? pread(fd, data, size, 0) : 0;
	text_add_bytes(out, data, MAX(size, 0));
}

/* skopeo ends with `time="..." level=fatal msg="WORDS"`, and umoci with a cross before them. */
static int fail_with_last_words(const struct tool_child *child, int status, struct error *err)
{
	struct arena *arena = child->tool->host->arena;
	const char *name = child->tool->args.items[0];
	struct text printed = {.arena = arena};
	struct strings lines;
	const char *line, *quoted;
	struct json *words;

	read_printed(child->errors, &printed);
	lines = text_lines(arena, text_string(&printed));
	if (!lines.count || process_exit_code(status) > 128)
		return fail_code(err, EIO, "%s ended with status %d", name,
				 process_exit_code(status));
	line = lines.items[lines.count - 1];
	quoted = strstr(line, "msg=\"");
	if (quoted && json_parse(arena, quoted + 4, strlen(quoted + 4), &words, err) == 0)
		line = words->text;
	return fail_code(err, EIO, "%s: %s", name, line + strspn(line, " ⨯"));
}

static int64_t run_and_watch(void *argument, struct error *err)
{
	struct tool_child child = *(const struct tool_child *)argument;
	const struct tool *tool = child.tool;
	const int namespaces = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
			       (tool->has_network ? 0 : CLONE_NEWNET);
	AUTO_ANSWER struct child_answer *answer = child_answer_make(err);
	AUTO_CLOSE int self = child.parent = pidfd_open(getpid(), 0);
	struct tool_watch watch = {tool, .bytes = -1};
	pid_t pid;
	int result, status;

	if (!answer || self < 0)
		return fail_errno(err, "prepare %s", tool->args.items[0]);
	pid = birth_clone(namespaces, &(struct cgroup_entry){.clone_fd = -1}, err);
	if (pid < 0)
		return -1;
	if (pid == 0) {
		on_out_of_memory(NULL);
		answer->value = tool_child_run(&child, &answer->err);
		_exit(1);
	}
	watch.process = pidfd_open(pid, 0);
	result = watch.process < 0 ? fail_errno(err, "pidfd_open") : await_end(&watch, err);
	kill(pid, SIGKILL);
	status = process_reap(pid);
	fd_close(&watch.process);
	if (answer->value < 0)
		return fail_code(err, answer->err.code, "confine %s: %s", tool->args.items[0],
				 answer->err.text);
	if (result < 0)
		return -1;
	return status == 0 ? watch.bytes : fail_with_last_words(&child, status, err);
}

/* A file in memory that takes no more than MOST_PRINTED. */
static int make_stream(void)
{
	AUTO_CLOSE int fd = memfd_create("printed", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, MOST_PRINTED) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) < 0)
		return -1;
	return fd_take(&fd);
}

int64_t tool_run(const struct tool *tool, struct text *printed, struct error *err)
{
	AUTO_CLOSE int output = make_stream();
	AUTO_CLOSE int errors = output < 0 ? -1 : make_stream();
	struct tool_child child = {tool, .output = output, .errors = errors};
	int64_t bytes;

	if (errors < 0)
		return fail_errno(err, "make a file in memory");
	if (tool_child_plan(&child, err) < 0)
		return -1;
	bytes = hostile_as_owner(tool->host, run_and_watch, &child, err);
	if (tool->progress)
		dprintf(STDERR_FILENO, "\r\033[K");
	if (printed)
		read_printed(output, printed);
	return bytes;
}
