#include "commands/sandbox_result.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "copy/below.h"

static const char *parent_unless_top(struct arena *arena, const char *path)
{
	return text_equal(path, "/") ? NULL : path_parent(arena, path);
}

static bool lies_in(struct arena *arena, const char *path, const struct stat *top)
{
	char real[PATH_MAX];
	struct stat status;

	for (path = realpath(path, real); path; path = parent_unless_top(arena, path))
		if (stat(path, &status) == 0 && is_same_inode(&status, top))
			return true;
	return false;
}

/* A path that only passes through a bind counts too, since the job could change where it leads. */
int sandbox_check_out_of_reach(const struct job_binds *binds, const char *path, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	FOR_EACH(bind, binds) {
		struct stat source;

		if (!bind->writable || stat(bind->source, &source) < 0)
			continue;
		for (const char *part = path; part; part = parent_unless_top(&arena, part))
			if (lies_in(&arena, part, &source))
				return fail_code(err, EPERM,
						 "the job could forge %s through --rw %s; name a "
						 "file outside it",
						 path, bind->source);
	}
	return 0;
}

/* Opened anew, a file that is also stdout would be written over from its start. */
static int named_descriptor(const char *name)
{
	const char *number = text_after(name, "/dev/fd/") ?: text_after(name, "/proc/self/fd/");
	uint32_t fd;

	if (text_equal(name, "-") || text_equal(name, "/dev/stdout"))
		return STDOUT_FILENO;
	if (text_equal(name, "/dev/stderr"))
		return STDERR_FILENO;
	return number && parse_u32(number, &fd) && fd <= INT_MAX ? (int)fd : -1;
}

const char *result_file(struct arena *arena, const char *name, const char *path)
{
	int given = name ? named_descriptor(name) : -1;
	struct stat status;

	if (given < 0)
		return path;
	if (fstat(given, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_nlink)
		return NULL;
	return link_read(arena, AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", given));
}

int result_target_open(const char *name, const char *path, struct result_target *target,
		       struct error *err)
{
	int given = name ? named_descriptor(name) : -1;

	if (given == STDOUT_FILENO || given == STDERR_FILENO)
		target->stream = given;
	if (!name || target->stream)
		return 0;
	target->path = given < 0 ? path : NULL;
	target->fd =
		given < 0 ? open(path,
				 O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC,
				 0666)
			  : fcntl(given, F_DUPFD_CLOEXEC, 0);
	if (target->fd < 0 && errno == ELOOP)
		return fail_code(err, ELOOP,
				 "--result: %s is a symbolic link, which is not followed", name);
	if (target->fd < 0 || fstat(target->fd, &target->status) < 0)
		return fail_errno(err, "--result: open %s", name);
	return 0;
}

/* The job may have had a way to the file that no path showed, such as a hard link. */
static int reclaim(const struct result_target *target, struct error *err)
{
	struct stat named;

	if (lstat(target->path, &named) < 0 || !is_same_inode(&named, &target->status))
		return fail_code(
			err, ESTALE,
			"--result: %s was replaced while the job ran, and is not to be trusted",
			target->path);
	if (S_ISREG(named.st_mode) && ftruncate(target->fd, 0) < 0)
		return fail_errno(err, "--result: write");
	return 0;
}

int result_target_write(const struct result_target *target, struct execution *execution,
			struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	json_open_object(&out, NULL);
	json_put_u64(&out, "version", JOB_RESULT_VERSION);
	job_result_put_members(&out, execution_result(execution));
	json_close_object(&out);
	if (target->stream)
		execution_add_line(execution, target->stream, out.text.data);
	if (target->fd < 0)
		return 0;
	if (target->path && reclaim(target, err) < 0)
		return -1;
	text_add(&out.text, "\n");
	return fd_write_all(target->fd, out.text.data, out.text.length) < 0
		       ? fail_errno(err, "--result: write")
		       : 0;
}

static void add_links_in(struct arena *arena, const char *path, struct inodes *files)
{
	struct stat status;

	for (; path; path = parent_unless_top(arena, path))
		if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
			*list_add(arena, files) = status;
}

struct inodes sandbox_own_files(struct arena *arena, const struct result_target *target,
				const char *audit_log)
{
	const int written[] = {target->fd, STDOUT_FILENO, STDERR_FILENO};
	struct inodes files = {0};
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(written); i++)
		if (fstat(written[i], &status) == 0)
			*list_add(arena, &files) = status;
	if (audit_log && stat(audit_log, &status) == 0)
		*list_add(arena, &files) = status;
	if (audit_log && stat(path_parent(arena, audit_log), &files.log_directory) == 0)
		files.log_name = path_name(audit_log);
	add_links_in(arena, target->path, &files);
	add_links_in(arena, audit_log, &files);
	return files;
}

void result_target_close(struct result_target *target)
{
	fd_close(&target->fd);
}
