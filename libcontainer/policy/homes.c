#include "policy/homes.h"

#include <dirent.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "policy/places.h"

#define FIRST_PERSONS_UID 1000
#define MAX_PASSWD_BYTES (64 * MIB)
#define GETENT "/usr/bin/getent"
#define PATIENCE (10 * NS_PER_SECOND)

/* Takes `passwd` apart. */
static void add_homes(struct arena *arena, char *passwd, struct strings *homes)
{
	enum { UID = 2, HOME = 5, SHELL, FIELDS };

	for (char *line; (line = strsep(&passwd, "\n"));) {
		const char *field[FIELDS];
		uint32_t uid;

		for (size_t i = 0; i < FIELDS; i++)
			field[i] = strsep(&line, ":\r") ?: "";
		if (parse_u32(field[UID], &uid) && (!uid || uid >= FIRST_PERSONS_UID) &&
		    !text_ends_with(field[SHELL], "/nologin") &&
		    !text_ends_with(field[SHELL], "/false"))
			strings_add(arena, homes, field[HOME]);
	}
}

int homes_of_local_users(struct arena *arena, struct strings *homes, struct error *err)
{
	struct text passwd = {.arena = arena};

	if (file_read(AT_FDCWD, "/etc/passwd", MAX_PASSWD_BYTES, &passwd, err) < 0)
		return is_unreachable(err->code) ? 0 : -1;
	add_homes(arena, passwd.data, homes);
	return 0;
}

static int add_linked_homes(struct arena *arena, struct strings *homes, struct error *err)
{
	DIR *directory = opendir("/home");
	const struct dirent *entry;

	if (!directory)
		return is_unreachable(errno) ? 0 : fail_errno(err, "open /home");
	while ((entry = readdir(directory))) {
		const char *target = entry->d_type == DT_LNK
					     ? link_read(arena, dirfd(directory), entry->d_name)
					     : NULL;

		if (target)
			strings_add(arena, homes, target);
	}
	closedir(directory);
	return 0;
}

/* systemd keeps its people in /home. */
static int has_user_directory(struct arena *arena, struct error *err)
{
	struct text settings = {.arena = arena};
	struct strings lines;

	if (file_read(AT_FDCWD, "/etc/nsswitch.conf", MIB, &settings, err) < 0)
		return is_unreachable(err->code) ? 0 : -1;
	lines = text_lines(arena, text_string(&settings));
	FOR_EACH(line, &lines) {
		struct strings words =
			text_split(arena, arena_copy(arena, *line, strcspn(*line, "#")), ": \t");

		for (size_t i = 1; i < words.count && text_equal(words.items[0], "passwd"); i++)
			if (!text_equal(words.items[i], "files") &&
			    !text_equal(words.items[i], "systemd"))
				return 1;
	}
	return 0;
}

static int spawn_getent(const struct strings *arguments, int output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);

	if (code)
		return code;
	code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
		?: posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0)
		?: posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO)
		?: posix_spawn(pid, GETENT, &actions, NULL, (char *const *)arguments->items,
			       (char *const[]){NULL});
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

/* Its status does not tell a user who is unknown from a server that is down. */
static int await_getent(pid_t pid, struct error *err)
{
	AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
	int ended = pidfd < 0 ? -1 : process_await_end(pidfd, deadline_after(PATIENCE));

	if (ended < 0)
		error_set_errno(err, "wait for " GETENT);
	else if (!ended)
		error_set(err, ETIMEDOUT, GETENT " gives no answer");
	if (ended <= 0)
		kill(pid, SIGKILL);
	process_reap(pid);
	return ended > 0 ? 0 : -1;
}

/* In a process of its own, so that no module of the name service is loaded into the runtime. */
static int ask_user_directory(struct arena *arena, const struct strings *arguments,
			      struct strings *homes, struct error *err)
{
	AUTO_CLOSE int answer = memfd_create("passwd", MFD_CLOEXEC);
	struct text passwd = {.arena = arena};
	pid_t pid = -1;

	if (answer < 0 || (errno = spawn_getent(arguments, answer, &pid)))
		return errno == ENOENT ? 0 : fail_errno(err, "run " GETENT);
	if (await_getent(pid, err) < 0)
		return -1;
	if (lseek(answer, 0, SEEK_SET) < 0)
		return fail_errno(err, "read the answer of " GETENT);
	if (file_read_fd(answer, MAX_PASSWD_BYTES, &passwd, err) < 0)
		return -1;
	add_homes(arena, passwd.data, homes);
	return 0;
}

int homes_of_others(struct arena *arena, const struct host *host, const struct ids *owners,
		    struct strings *homes, struct error *err)
{
	struct strings arguments = text_split(arena, "getent passwd", " ");
	const char *own = host->privileged ? NULL : getenv("HOME");
	const size_t before = arguments.count;
	int has_directory;

	if (own && own[0] == '/')
		strings_add(arena, homes, own);
	if (add_linked_homes(arena, homes, err) < 0)
		return -1;
	FOR_EACH(uid, owners)
		if (*uid >= FIRST_PERSONS_UID)
			strings_add(arena, &arguments, arena_printf(arena, "%u", *uid));
	has_directory = arguments.count > before ? has_user_directory(arena, err) : 0;
	if (has_directory < 0 ||
	    (has_directory && ask_user_directory(arena, &arguments, homes, err) < 0))
		return fail_context(err, "find out whether a bind holds a user's home");
	return 0;
}
