#include "checkpoint/criu_log.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"

/* The cause comes first, and each function that called the failing one adds a line. */
enum { MOST_LINES = 6, LONGEST_LINE = 250 };

/* After an error, CRIU still logs a few lines for each process that it lets go. */
#define TAIL_BYTES (4 * MIB)

static struct strings last_lines(struct arena *arena, int fd)
{
	struct text tail = {.arena = arena};
	struct error ignored;
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (size > 0 && lseek(fd, MAX(size - (off_t)TAIL_BYTES, 0), SEEK_SET) >= 0)
		file_read_fd(fd, 2 * TAIL_BYTES, &tail, &ignored);
	return text_lines(arena, text_string(&tail));
}

/* From "(00.012345) 1: Error (criu/mount.c:753): WHAT", that WHAT; else NULL. */
static const char *complaint_in(const char *line)
{
	const char *start = strstr(line, "Error (");
	const char *end = start ? strstr(start, "): ") : NULL;

	return end && !text_ends_with(end, "ing FAILED.") ? end + strlen("): ") : NULL;
}

const char *criu_log_quote(struct arena *arena, const char *path, int output)
{
	AUTO_CLOSE int log = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	struct strings lines = last_lines(arena, log);
	struct strings chosen = {0};
	struct text quote = {.arena = arena};

	FOR_EACH(line, &lines)
		if (complaint_in(*line))
			strings_add(arena, &chosen, complaint_in(*line));
	if (!chosen.count)
		chosen = last_lines(arena, output);
	for (size_t i = chosen.count - MIN(chosen.count, MOST_LINES); i < chosen.count; i++)
		text_printf(&quote, "%s%.*s", quote.length ? "; " : "", LONGEST_LINE,
			    chosen.items[i]);
	return text_printable(arena, text_string(&quote));
}
