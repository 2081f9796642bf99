#include "cli/logger.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "json/writer.h"

static struct {
	int file; /* or -1 */
	bool json;
	bool clean_stderr;
} logger = {.file = -1};

static void write_record(enum log_level level, const char *message)
{
	static const char *const levels[] = {"error", "warning", "debug"};
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};
	const char *time = arena_printf(&arena, "%.19sZ", clock_timestamp(&arena));

	if (logger.file < 0 && logger.clean_stderr && level == LOG_LEVEL_WARNING)
		return;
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
	fd_write_all(logger.file < 0 ? STDERR_FILENO : logger.file, out.text.data, out.text.length);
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

void logger_fatal(const char *message)
{
	AUTO_FREE struct arena arena = {0};
	const char *line = arena_printf(&arena, "%s\n", text_printable(&arena, message));

	/* A person reads stderr, unless a format was asked of it. */
	if (logger.file >= 0 || logger.json)
		write_record(LOG_LEVEL_ERROR, message);
	if (logger.file >= 0 || !logger.json)
		fd_write_all(STDERR_FILENO, line, strlen(line));
}
