/* Adding the default user to an image that has none of that name. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "serve/inside/operations.h"

#define FIRST_ID 1000

/* A file that is missing has no lines. */
static struct strings lines_of(struct arena *arena, const char *path)
{
	struct text text = {.arena = arena};
	struct error missing;

	file_read(AT_FDCWD, path, 16 * MIB, &text, &missing);
	return text_lines(arena, text_string(&text));
}

/* Whether a line of passwd or group has that as its first field, or as its third. */
static bool has(const struct strings *lines, int field, const char *value)
{
	FOR_EACH(line, lines) {
		const char *at = *line;

		for (int i = 0; at && i < field; i++)
			at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL;
		if (at && text_after(at, value) && at[strlen(value)] == ':')
			return true;
	}
	return false;
}

static int append(const char *path, mode_t mode, const char *line, struct error *err)
{
	AUTO_CLOSE int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, mode);
	off_t size = file < 0 ? 0 : lseek(file, 0, SEEK_END);
	char last = '\n';

	if (file < 0 || (size > 0 && pread(file, &last, 1, size - 1) < 0) ||
	    dprintf(file, "%s%s\n", last == '\n' ? "" : "\n", line) < 0)
		return fail_errno(err, "add to %s", path);
	return 0;
}

static int make_home(const char *home, unsigned id, struct error *err)
{
	AUTO_CLOSE int made = directory_open_or_make(home, 0755, err);

	if (made < 0)
		return -1;
	return fchown(made, id, id) < 0 ? fail_errno(err, "chown %s", home) : 0;
}

/* sudo asks PAM about the account, which fails for one that shadow lacks. */
static int allow_sudo(struct arena *arena, const char *name, struct error *err)
{
	if (access("/etc/shadow", F_OK) == 0 &&
	    append("/etc/shadow", 0640, arena_printf(arena, "%s:*:::::::", name), err) < 0)
		return -1;
	if (mkdir("/etc/sudoers.d", 0750) < 0 && errno != EEXIST)
		return fail_errno(err, "make /etc/sudoers.d");
	return append("/etc/sudoers.d/redoubt-user", 0440,
		      arena_printf(arena, "\"%s\" ALL=(ALL:ALL) NOPASSWD: ALL", name), err);
}

int inside_add_user(const char *name, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct strings users = lines_of(&arena, "/etc/passwd");
	const struct strings groups = lines_of(&arena, "/etc/group");
	const char *home = arena_printf(&arena, "/home/%s", name);
	const char *shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
	AUTO_CLOSE int etc = -1;
	unsigned id = FIRST_ID;

	if (has(&users, 0, name))
		return 0;
	while (has(&users, 2, arena_printf(&arena, "%u", id)) ||
	       has(&groups, 2, arena_printf(&arena, "%u", id)))
		id++;
	etc = directory_open_or_make("/etc", 0755, err);
	if (etc < 0 || make_home(home, id, err) < 0 || allow_sudo(&arena, name, err) < 0 ||
	    append("/etc/group", 0644, arena_printf(&arena, "%s:x:%u:", name, id), err) < 0)
		return -1;
	return append("/etc/passwd", 0644,
		      arena_printf(&arena, "%s:x:%u:%u::%s:%s", name, id, id, home, shell), err);
}
