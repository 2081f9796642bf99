/* redoubt-inside; see inside.h. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "serve/inside/operations.h"
#include "serve/inside/report.h"

static int do_stat(const char *path, char *const *more, struct error *err)
{
	(void)more;
	return report_entry(path, err);
}

int inside_make_directories(const char *path, struct error *err)
{
	AUTO_CLOSE int made = -1;

	if (access(path, F_OK) == 0)
		return 0;
	made = directory_open_or_make(path, 0755, err);
	return made < 0 ? -1 : 0;
}

static int do_mkdir(const char *path, char *const *more, struct error *err)
{
	struct stat status;

	(void)more;
	if (stat(path, &status) == 0)
		return S_ISDIR(status.st_mode)
			       ? fail_code(err, EEXIST, "%s is there already", path)
			       : fail_code(err, ENOTDIR, "%s is there, and is no directory", path);
	return inside_make_directories(path, err) < 0 ? -1 : report_entry(path, err);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

static int do_remove(const char *path, char *const *more, struct error *err)
{
	(void)more;
	if (nftw(path, remove_one, 64, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
		return fail_errno(err, "remove %s", path);
	return 0;
}

/* Below the top, what vanishes or cannot be entered is passed over, and no link is followed. */
/* NOLINTNEXTLINE(misc-no-recursion): a path's length bounds the depth. */
static int list_names(const char *path, const struct strings *names, uint32_t depth,
		      struct error *err)
{
	FOR_EACH(name, names) {
		AUTO_FREE struct arena arena = {0};
		const char *child = path_absolute(&arena, path, *name);
		struct strings below;
		struct stat status;

		if (report_entry(child, err) < 0 && err->code != ENOENT && err->code != EACCES)
			return -1;
		if (depth > 1 && lstat(child, &status) == 0 && S_ISDIR(status.st_mode) &&
		    directory_list(&arena, AT_FDCWD, child, &below, err) == 0 &&
		    list_names(child, &below, depth - 1, err) < 0)
			return -1;
	}
	return 0;
}

static int do_list(const char *path, char *const *more, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names;
	uint32_t depth = 1;

	parse_u32(more[0], &depth);
	if (directory_list(&arena, AT_FDCWD, path, &names, err) < 0 || report_entry(path, err) < 0)
		return -1;
	return list_names(path, &names, depth, err);
}

/* Once its bytes have begun, only the exit status can tell of a failure. */
static int do_read(const char *path, char *const *more, struct error *err)
{
	static char buffer[64 * KIB];
	AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	ssize_t size;

	(void)more;
	if (file < 0 || fstat(file, &status) < 0)
		return fail_errno(err, "%s", path);
	if (!S_ISREG(status.st_mode))
		return fail_code(err, S_ISDIR(status.st_mode) ? EISDIR : EINVAL, "%s is %s", path,
				 S_ISDIR(status.st_mode) ? "a directory" : "no regular file");
	if (report_entry(path, err) < 0)
		return -1;
	while ((size = read(file, buffer, sizeof(buffer))) > 0)
		if (fd_write_all(STDOUT_FILENO, buffer, (size_t)size) < 0)
			break;
	if (!size)
		return 0;
	perror(path);
	_exit(1);
}

static const struct {
	const char *name;
	inside_operation *run;
	int more; /* the least number of arguments after the path */
} operations[] = {
	{"stat", do_stat},	 {"mkdir", do_mkdir},	  {"move", inside_move, 1},
	{"remove", do_remove},	 {"list", do_list, 1},	  {"read", do_read},
	{"write", inside_write}, {"watch", inside_watch},
};

static int run(int count, char **words, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	if (count == 2 && text_equal(words[0], "add-user"))
		return inside_add_user(words[1], err);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (count >= 2 + operations[i].more && text_equal(words[0], operations[i].name))
			return operations[i].run(inside_resolve(&arena, words[1]), words + 2, err);
	return fail(err, "this program is for redoubt-serve alone");
}

int main(int argc, char **argv)
{
	struct error err;

	umask(022);
	if (run(argc - 1, argv + 1, &err) == 0)
		return 0;
	report_error(&err);
	return 1;
}
