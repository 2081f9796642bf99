#include "cgroup/control.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"

bool directory_has_controller(const struct cgroup_directory *directory, const char *controller)
{
	for (const char *name = directory->controllers; name; name = strchr(name, ',')) {
		const char *rest;

		name += *name == ',';
		rest = text_after(name, controller);
		if (rest && (!*rest || *rest == ','))
			return true;
	}
	return false;
}

const struct cgroup_directory *cgroup_directory(const struct cgroup *cgroup, const char *controller)
{
	bool unified = !controller || cgroup->layout == CGROUP_V2;

	FOR_EACH(directory, &cgroup->directories)
		if (unified ? !directory->controllers
			    : directory_has_controller(directory, controller))
			return directory->owned ? directory : NULL;
	return NULL;
}

const struct cgroup_directory *cgroup_main_directory(const struct cgroup *cgroup)
{
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);

	if (unified)
		return unified;
	FOR_EACH(directory, &cgroup->directories)
		if (directory->owned)
			return directory;
	return NULL;
}

bool cgroup_is_owned(const struct cgroup *cgroup)
{
	return cgroup_main_directory(cgroup) != NULL;
}

bool control_is_gone(int code)
{
	return code == ENOENT || code == ENODEV || code == ENOTDIR;
}

int control_open(const char *directory, const char *file, int flags, struct error *err)
{
	char path[PATH_MAX];
	int fd;

	if (snprintf(path, sizeof(path), "%s/%s", directory, file) >= (int)sizeof(path))
		return fail_code(err, ENAMETOOLONG, "the cgroup's path is too long");
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? fail_errno(err, "open %s", path) : fd;
}

int control_write(const char *directory, const char *file, const char *value, struct error *err)
{
	AUTO_CLOSE int fd = control_open(directory, file, O_WRONLY, err);

	if (fd < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(write(fd, value, strlen(value))) < 0)
		return fail_errno(err, "write \"%s\" to %s/%s", value, directory, file);
	return 0;
}

const char *control_reread(struct arena *arena, int fd)
{
	struct text text = {.arena = arena};
	char piece[4096];
	ssize_t got;

	/* Such a file fills the buffer unless it has ended, which spares the read that gives 0. */
	do {
		got = TEMP_FAILURE_RETRY(pread(fd, piece, sizeof(piece), (off_t)text.length));
		if (got < 0)
			return NULL;
		text_add_bytes(&text, piece, (size_t)got);
	} while (got == sizeof(piece));
	if (text.length && text.data[text.length - 1] == '\n')
		text.data[--text.length] = '\0';
	return text_string(&text);
}

const char *control_read(struct arena *arena, const char *directory, const char *file,
			 struct error *err)
{
	AUTO_CLOSE int fd = control_open(directory, file, O_RDONLY, err);
	const char *text = fd < 0 ? NULL : control_reread(arena, fd);

	if (fd >= 0 && !text)
		error_set_errno(err, "read %s/%s", directory, file);
	return text;
}

static const char *find_value(const char *text, const char *key)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		const char *rest;

		line += *line == '\n';
		rest = text_after(line, key);
		if (rest && *rest == ' ')
			return rest + 1;
	}
	return NULL;
}

bool control_parse_number(const char *text, const char *key, uint64_t *number)
{
	const char *value = key ? find_value(text, key) : text;
	char word[24];

	if (!value)
		return false;
	(void)snprintf(word, sizeof(word), "%.*s", (int)strcspn(value, " \n"), value);
	if (strcmp(word, "max") != 0 && strcmp(word, "-1") != 0)
		return parse_u64(word, number);
	*number = UINT64_MAX;
	return true;
}

int control_read_number(const char *directory, const char *file, const char *key, uint64_t *number,
			struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *text = control_read(&arena, directory, file, err);

	if (!text)
		return -1;
	if (!control_parse_number(text, key, number))
		return fail(err, "%s/%s has no %s", directory, file, key ? key : "number");
	return 0;
}

int control_await_event(const char *directory, const char *key, uint64_t value, uint64_t deadline,
			struct error *err)
{
	AUTO_CLOSE int fd = control_open(directory, "cgroup.events", O_RDONLY, err);

	while (fd >= 0) {
		AUTO_FREE struct arena arena = {0};
		const char *text = control_reread(&arena, fd);
		uint64_t now;
		int ready;

		if (!text)
			return fail_errno(err, "read %s/cgroup.events", directory);
		if (control_parse_number(text, key, &now) && now == value)
			return 0;
		ready = poll_until(&(struct pollfd){.fd = fd, .events = POLLPRI}, 1, deadline);
		if (ready < 0)
			return fail_errno(err, "poll %s/cgroup.events", directory);
		if (ready == 0)
			return fail_code(err, ETIMEDOUT, "timed out waiting for %s", directory);
	}
	return -1;
}
