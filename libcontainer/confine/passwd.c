#include "confine/passwd.h"

#include <sys/stat.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"

#define HOME_MAX_BYTES 4095

enum { FIELD_UID = 2, FIELD_HOME = 5 };

struct span {
	const char *start, *end;
};

/* Cuts the text before the first separator, or all of it, off `rest`. */
static struct span cut(struct span *rest, char separator)
{
	const char *found = memchr(rest->start, separator, rest->end - rest->start);
	struct span piece = {rest->start, found ? found : rest->end};

	rest->start = found ? found + 1 : rest->end;
	return piece;
}

static struct span field(struct span line, int index)
{
	while (index--)
		cut(&line, ':');
	return cut(&line, ':');
}

static struct span trim(struct span line)
{
	while (line.start < line.end && (*line.start == ' ' || *line.start == '\t'))
		line.start++;
	while (line.start < line.end && (line.end[-1] == '\r' || line.end[-1] == ' '))
		line.end--;
	return line;
}

static bool is_number(struct span digits, uint32_t expected)
{
	size_t length = digits.end - digits.start;
	char text[24] = "";
	uint32_t value;

	if (length >= sizeof(text))
		return false;
	memcpy(text, digits.start, length);
	return strlen(text) == length && parse_u32(text, &value) && value == expected;
}

const char *passwd_find_home(struct arena *arena, const char *text, size_t size, uint32_t uid)
{
	struct span rest = {text + utf8_bom_length(text, size), text + size};

	while (rest.start < rest.end) {
		struct span line = trim(cut(&rest, '\n'));
		struct span home;
		size_t length;

		if (line.start == line.end || *line.start == '#' ||
		    !is_number(field(line, FIELD_UID), uid))
			continue;
		home = field(line, FIELD_HOME);
		length = home.end - home.start;
		if (length == 0 || length > HOME_MAX_BYTES || memchr(home.start, '\0', length))
			return NULL;
		return arena_copy(arena, home.start, length);
	}
	return NULL;
}

/* A link into /proc/self/fd would lead to the runtime's own files. */
static int open_passwd(const char *path)
{
	int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	int fd = open_resolving(AT_FDCWD, path, flags, 0, RESOLVE_NO_MAGICLINKS);

	/* A filter may be in force already, and refuse openat2(). */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		return open(path, flags | O_NOFOLLOW);
	return fd;
}

const char *passwd_read_home(struct arena *arena, const char *path, uint32_t uid)
{
	AUTO_FREE struct arena scratch = {0};
	AUTO_CLOSE int fd = open_passwd(path);
	struct text text = {.arena = &scratch};
	struct error ignored;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
	    file_read_fd(fd, PASSWD_MAX_BYTES, &text, &ignored) < 0)
		return NULL;
	return passwd_find_home(arena, text.data, text.length, uid);
}

const char *passwd_home(struct arena *arena, uint32_t uid)
{
	const char *home = passwd_read_home(arena, "/etc/passwd", uid);

	return home ? home : "/";
}
