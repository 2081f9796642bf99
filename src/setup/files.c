#include "setup/files.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"

#define MAX_CONFIG_BYTES MIB
#define MAX_LINKS 40

int config_read(struct arena *arena, int root, const char *path, const char **text,
		struct error *err)
{
	AUTO_CLOSE int fd = inroot_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct text contents = {.arena = arena};
	struct stat status;

	if (fd < 0 && errno == ENOENT) {
		*text = NULL;
		return 0;
	}
	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open %s", path);
	if (!S_ISREG(status.st_mode))
		return fail(err, "%s is not a regular file", path);
	if (file_read_fd(fd, MAX_CONFIG_BYTES, &contents, err) < 0)
		return fail_context(err, "%s", path);
	if (strlen(text_string(&contents)) != contents.length)
		return fail(err, "%s is not UTF-8 text", path);
	*text = text_string(&contents);
	return 0;
}

int config_glob(struct arena *arena, int root, const char *pattern, struct strings *paths,
		struct error *err)
{
	const char *directory = path_parent(arena, pattern);
	AUTO_CLOSE int dir = inroot_open(root, directory, O_PATH | O_DIRECTORY);
	struct strings names;

	if (strpbrk(directory, "*?["))
		return fail(err, "%s: cannot follow a wildcard in a directory's name", pattern);
	if (dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", directory);
	if (directory_list(arena, dir, ".", &names, err) < 0)
		return fail_context(err, "%s", directory);
	FOR_EACH(name, &names)
		if (fnmatch(path_name(pattern), *name, 0) == 0)
			strings_add(arena, paths, path_absolute(arena, directory, *name));
	return 0;
}

/* Opens the directory that the file is really in, and moves *path past any links to it. */
static int open_holder(struct arena *arena, int root, const char **path, struct error *err)
{
	for (int links = 0; links < MAX_LINKS; links++) {
		const char *parent = path_parent(arena, *path);
		AUTO_CLOSE int made = inroot_make(root, parent, S_IFDIR | 0755);
		AUTO_CLOSE int dir =
			made < 0 ? -1 : openat(made, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		const char *target;

		if (dir < 0)
			return fail_errno(err, "make %s", parent);
		target = link_read(arena, dir, path_name(*path));
		if (!target)
			return fd_take(&dir);
		*path = *target == '/' ? target : arena_printf(arena, "%s/%s", parent, target);
	}
	return fail_code(err, ELOOP, "%s: too many links", *path);
}

static int copy_attributes(int from, int to)
{
	static const char *const names[] = {"security.selinux", "system.posix_acl_access"};
	struct stat status;
	char value[4096];

	if (fstat(from, &status) < 0 || fchown(to, status.st_uid, status.st_gid) < 0 ||
	    fchmod(to, status.st_mode & ALLPERMS) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ssize_t size = fgetxattr(from, names[i], value, sizeof(value));

		if (size > 0 && fsetxattr(to, names[i], value, (size_t)size, 0) < 0 &&
		    errno != EOPNOTSUPP)
			return -1;
	}
	return 0;
}

/* Unlike file_replace(), this reaches the disk and takes after the file `model`, if it exists. */
static int write_like(struct arena *arena, int root, const char *path, const char *text,
		      const char *model, struct error *err)
{
	AUTO_CLOSE int old = inroot_open(root, model, O_RDONLY);
	AUTO_CLOSE int dir = open_holder(arena, root, &path, err);
	AUTO_CLOSE int fd = -1;
	const char *draft = arena_printf(arena, ".redoubt-setup.%d", getpid());

	if (dir < 0)
		return -1;
	unlinkat(dir, draft, 0);
	fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0 ||
	    (old < 0 ? fchmod(fd, 0644) : copy_attributes(old, fd)) < 0 || fsync(fd) < 0 ||
	    renameat(dir, draft, dir, path_name(path)) < 0 || fsync(dir) < 0) {
		error_set_errno(err, "write %s", path);
		unlinkat(dir, draft, 0);
		return -1;
	}
	return 0;
}

const char *change_back_up(struct arena *arena, int root, const struct file_change *change,
			   const char *directory, struct error *err)
{
	const char *first = path_absolute(arena, directory,
					  arena_printf(arena, "%s.bak", path_name(change->path)));

	for (unsigned number = 0;; number++) {
		const char *path = number ? arena_printf(arena, "%s.%u", first, number) : first;
		const char *saved;

		if (config_read(arena, root, path, &saved, err) < 0)
			return NULL;
		if (!saved && write_like(arena, root, path, change->before, change->path, err) < 0)
			return NULL;
		if (!saved || text_equal(saved, change->before))
			return path;
	}
}

static int make_link(struct arena *arena, int root, const struct file_change *change,
		     struct error *err)
{
	AUTO_CLOSE int dir =
		inroot_open(root, path_parent(arena, change->path), O_PATH | O_DIRECTORY);

	if (dir < 0 || symlinkat(change->link, dir, path_name(change->path)) < 0)
		return fail_errno(err, "make the link %s", change->path);
	return 0;
}

int change_check_access(struct arena *arena, int root, const struct file_change *change,
			struct error *err)
{
	const char *parent = path_parent(arena, change->path);
	AUTO_CLOSE int dir = -1;

	while ((dir = inroot_open(root, parent, O_PATH | O_DIRECTORY)) < 0 && errno == ENOENT &&
	       parent[1])
		parent = path_parent(arena, parent);
	if (dir < 0 || faccessat(dir, ".", W_OK, AT_EACCESS) < 0)
		return fail_errno(err, "write %s", change->path);
	return 0;
}

int change_apply(struct arena *arena, int root, const struct file_change *change, struct error *err)
{
	AUTO_CLOSE int dir = -1;
	const char *now;

	if (change->link)
		return make_link(arena, root, change, err);
	if (config_read(arena, root, change->path, &now, err) < 0)
		return -1;
	if (!text_equal(now, change->before))
		return fail_code(err, EAGAIN, "%s was changed meanwhile; try again", change->path);
	if (change->after)
		return write_like(arena, root, change->path, change->after, change->path, err);
	dir = inroot_open(root, path_parent(arena, change->path), O_PATH | O_DIRECTORY);
	if (dir < 0 || unlinkat(dir, path_name(change->path), 0) < 0)
		return fail_errno(err, "remove %s", change->path);
	return 0;
}

static void describe_lines(struct text *out, char sign, const struct strings *lines, size_t first,
			   size_t end)
{
	for (size_t i = first; i < end; i++) {
		size_t indent = strspn(lines->items[i], " \t");

		text_printf(out, "%c%.*s%s\n", sign, (int)indent, lines->items[i],
			    text_printable(out->arena, lines->items[i] + indent));
	}
}

const char *change_describe(struct arena *arena, const struct file_change *change)
{
	struct strings old = text_lines(arena, change->before ?: "");
	struct strings new = text_lines(arena, change->after ?: "");
	struct text out = {.arena = arena};
	size_t same = 0;

	while (same < old.count && same < new.count &&text_equal(old.items[same], new.items[same]))
		same++;
	while (same < old.count &&
	       same < new.count &&text_equal(old.items[old.count - 1], new.items[new.count - 1])) {
		old.count--;
		new.count--;
	}
	describe_lines(&out, '-', &old, same, old.count);
	describe_lines(&out, '+', &new, same, new.count);
	return text_string(&out);
}
