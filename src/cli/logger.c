#include "cli/logger.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "json/writer.h"

static struct {
	int file; /* or -1 */
	bool json;
	bool clean_stderr;
	bool never_waits;
	bool in_mid_line;
	size_t dropped; /* records, since the last one that was written */
} logger = {.file = -1};

/* Returns whether all of it was written. */
static bool write_line(int fd, const char *line, size_t size)
{
	ssize_t written;

	if (!logger.never_waits)
		return fd_write_all(fd, line, size) == 0;
	written = send(fd, line, size, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (written < 0 && errno == ENOTSOCK)
		written = write(fd, line, size);
	if (written > 0)
		logger.in_mid_line = line[written - 1] != '\n';
	return written == (ssize_t)size;
}

static bool put_record(enum log_level level, const char *message)
{
	static const char *const levels[] = {"error", "warning", "debug"};
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};
	const char *time = arena_printf(&arena, "%.19sZ", clock_timestamp(&arena));

	text_add(&out.text, logger.in_mid_line ? "\n" : "");
	if (logger.json) {
		json_open_object(&out, NULL);
		json_put_string(&out, "level", levels[level]);
		json_put_string(&out, "msg", message);
		json_put_string(&out, "time", time);
		json_close_object(&out);
	} else {
		text_printf(&out.text, "time=\"%s\" level=%s msg=", time, levels[level]);
		json_put_string(&out, NULL, message);
	}
	text_add(&out.text, "\n");
	return write_line(logger.file < 0 ? STDERR_FILENO : logger.file, out.text.data,
			  out.text.length);
}

static void write_record(enum log_level level, const char *message)
{
	AUTO_FREE struct arena arena = {0};

	if (logger.file < 0 && logger.clean_stderr && level == LOG_LEVEL_WARNING)
		return;
	if (logger.dropped &&
	    put_record(LOG_LEVEL_WARNING,
		       arena_printf(&arena, "log lines that could not be written: %zu",
				    logger.dropped)))
		logger.dropped = 0;
	if (logger.dropped || !put_record(level, message))
		logger.dropped++;
}

int logger_open(const char *path, const char *format, bool debug, struct error *err)
{
	if (format && !text_equal(format, "text") && !text_equal(format, "json"))
		return fail(err, "invalid log-format: %s", format);
	if (path && *path) {
		logger.file =
			open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0644);
		if (logger.file < 0)
			return fail_errno(err, "open %s", path);
	}
	logger.json = text_equal(format, "json");
	log_set_sink(write_record, debug ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING);
	return 0;
}

void logger_keep_stderr_clean(void)
{
	logger.clean_stderr = true;
}

/* O_NONBLOCK on the inherited descriptor would reach all who share it, so it is opened anew. */
static void unblock(int fd)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int own = -1;
	struct stat status;

	if (fstat(fd, &status) < 0 || !(S_ISFIFO(status.st_mode) || isatty(fd)))
		return;
	own = open(arena_printf(&arena, "/proc/self/fd/%d", fd),
		   O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (own < 0 || dup3(own, fd, fd == STDERR_FILENO ? 0 : O_CLOEXEC) < 0)
		fd_set_nonblocking(fd);
}

void logger_never_wait(void)
{
	logger.never_waits = true;
	unblock(STDERR_FILENO);
	if (logger.file >= 0)
		unblock(logger.file);
}

void logger_fatal(const char *message)
{
	AUTO_FREE struct arena arena = {0};
	const char *line = arena_printf(&arena, "%s\n", text_printable(&arena, message));

	/* A person reads stderr, unless a format was asked of it. */
	if (logger.file >= 0 || logger.json)
		write_record(LOG_LEVEL_ERROR, message);
	if (logger.file >= 0 || !logger.json)
		write_line(STDERR_FILENO, line, strlen(line));
}
