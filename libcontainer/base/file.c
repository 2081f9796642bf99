#include "base/file.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"

static int fail_too_large(struct arena *arena, size_t limit, struct error *err)
{
	return fail_code(err, EFBIG, "larger than the limit of %s", format_size(arena, limit));
}

int file_read_fd(int fd, size_t limit, struct text *out, struct error *err)
{
	size_t start = out->length;
	size_t size = 0; /* where the file tells it */
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "stat");
	if (S_ISREG(status.st_mode) && status.st_size > 0) {
		if ((uint64_t)status.st_size > limit)
			return fail_too_large(out->arena, limit, err);
		size = (size_t)status.st_size;
	}
	for (text_reserve(out, size ? size + 1 : 1000);;) {
		char *end = text_reserve(out, 1);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, end, out->capacity - out->length - 1));

		if (got < 0)
			return fail_errno(err, "read");
		end[got] = '\0';
		out->length += (size_t)got;
		if (out->length - start > limit)
			return fail_too_large(out->arena, limit, err);

		/* There was room for a byte more, so this is its end. */
		if (got == 0 || (size && out->length - start == size))
			return 0;
	}
}

int file_read(int dir, const char *path, size_t limit, struct text *out, struct error *err)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail_errno(err, "open %s", path);
	if (file_read_fd(fd, limit, out, err) < 0)
		return fail_context(err, "%s", path);
	return 0;
}

int file_write(int dir, const char *path, const char *value, struct error *err)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail_errno(err, "open %s", path);
	if (TEMP_FAILURE_RETRY(write(fd, value, strlen(value))) < 0)
		return fail_errno(err, "write \"%s\" to %s", value, path);
	return 0;
}

int file_create(int dir, const char *path, const void *data, size_t size, mode_t mode,
		struct error *err)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return fail_errno(err, "create %s", path);
	if (fd_write_all(fd, data, size) < 0) {
		error_set_errno(err, "write %s", path);
		unlinkat(dir, path, 0);
		return -1;
	}
	return 0;
}

int file_replace(int dir, const char *path, const void *data, size_t size, mode_t mode,
		 struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	const char *draft =
		arena_printf(&arena, "%.*s.%.200s.%d", (int)(name - path), path, name, getpid());

	/* A draft with our pid can only be left from a process that was killed. */
	if (file_create(dir, draft, data, size, mode, err) < 0 &&
	    (err->code != EEXIST || unlinkat(dir, draft, 0) < 0 ||
	     file_create(dir, draft, data, size, mode, err) < 0))
		return -1;
	if (renameat(dir, draft, dir, path) < 0) {
		error_set_errno(err, "replace %s", path);
		unlinkat(dir, draft, 0);
		return -1;
	}
	return 0;
}

static int make_directories(const char *path, mode_t mode, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	for (const char *end = path; *end;) {
		const char *part;

		end = strchrnul(end + 1, '/');
		part = arena_copy(&arena, path, (size_t)(end - path));
		if (mkdir(part, mode) < 0 && errno != EEXIST)
			return fail_errno(err, "mkdir %s", part);
	}
	return 0;
}

int directory_open_or_make(const char *path, mode_t mode, struct error *err)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT) {
		if (make_directories(path, mode, err) < 0)
			return -1;
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	return fd < 0 ? fail_errno(err, "open %s", path) : fd;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int directory_list(struct arena *arena, int dir, const char *path, struct strings *names,
		   struct error *err)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char buffer[4096];
	struct strings found = {0};
	ssize_t size;

	if (fd < 0)
		return fail_errno(err, "open %s", path);
	while ((size = getdents64(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t offset = 0; offset < size;) {
			const struct dirent64 *entry = (const void *)(buffer + offset);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				strings_add(arena, &found, arena_strdup(arena, entry->d_name));
			offset += entry->d_reclen;
		}
	}
	if (size < 0)
		return fail_errno(err, "list %s", path);
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), compare_names);
	*names = found;
	return 0;
}

const char *link_read(struct arena *arena, int dir, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir, path, target, sizeof(target));

	if (length == (ssize_t)sizeof(target)) {
		errno = ENAMETOOLONG;
		return NULL;
	}
	return length < 0 ? NULL : arena_copy(arena, target, (size_t)length);
}
