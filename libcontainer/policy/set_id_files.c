#include "policy/set_id_files.h"

#include <dirent.h>
#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/places.h"

/* It leaves room for the path by which the container knows the place. */
#define MAX_INNER_PATH (PATH_MAX / 2)

struct walk {
	struct set_id_search *search;
	const char *source, *destination;
	struct arena scratch;
	struct strings directories; /* below the source: "" or "/a/b" */
};

static bool is_program(int dir, const char *name)
{
	AUTO_CLOSE int fd =
		open_resolving(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, RESOLVE_NO_SYMLINKS);
	char magic[SELFMAG];

	return fd < 0 || (read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG));
}

/* No call before Linux 6.13 reads an attribute by a directory and a name. */
static bool has_capabilities(int dir, const char *name)
{
	char path[sizeof("/proc/self/fd/2147483647/") + NAME_MAX];

	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", dir, name);
	return lgetxattr(dir == AT_FDCWD ? name : path, "security.capability", NULL, 0) > 0;
}

/* "chmod -R 2775" is how many share a directory, and its documents must stay writable. */
static bool is_privileged(int dir, const char *name, mode_t mode)
{
	if (!S_ISREG(mode))
		return false;
	if (mode & S_ISUID || (mode & S_ISGID && is_program(dir, name)))
		return true;
	return mode & (S_IXUSR | S_IXGRP | S_IXOTH) && has_capabilities(dir, name);
}

static mode_t mode_of(int dir, const char *name)
{
	struct stat status;

	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0
		       ? 0
		       : status.st_mode;
}

static void report(const struct walk *walk, const char *inner)
{
	struct arena *arena = walk->search->arena;

	strings_add(
		arena, &walk->search->found,
		path_absolute(arena, "/", arena_printf(arena, "%s%s", walk->destination, inner)));
}

static void look_at(struct walk *walk, int dir, const char *inner, const struct dirent *entry)
{
	const char *name = entry->d_name;
	mode_t mode = entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN
			      ? mode_of(dir, name)
			      : DTTOIF(entry->d_type);

	if (S_ISDIR(mode))
		strings_add(&walk->scratch, &walk->directories,
			    arena_printf(&walk->scratch, "%s/%s", inner, name));
	else if (is_privileged(dir, name, mode))
		report(walk, arena_printf(&walk->scratch, "%s/%s", inner, name));
}

/*
 * The container could have moved a set-id file to where it cannot be searched, so such a directory
 * is reported whole.
 */
static void look_into(struct walk *walk, const char *inner)
{
	AUTO_FREE struct arena arena = {0};
	const bool is_too_deep = strlen(inner) > MAX_INNER_PATH;
	DIR *directory =
		is_too_deep ? NULL : opendir(arena_printf(&arena, "%s%s", walk->source, inner));
	const struct dirent *entry;

	if (!directory) {
		if (is_too_deep || !is_unreachable(errno))
			report(walk, inner);
		return;
	}
	while ((entry = readdir(directory))) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		walk->search->seen++;
		if (set_id_search_was_cut(walk->search))
			break;
		look_at(walk, dirfd(directory), inner, entry);
	}
	closedir(directory);
}

void set_id_files_search(struct set_id_search *search, const char *source, const char *destination)
{
	struct walk walk = {search, source, destination};
	mode_t mode = mode_of(AT_FDCWD, source);

	if (S_ISDIR(mode))
		strings_add(&walk.scratch, &walk.directories, "");
	else if (is_privileged(AT_FDCWD, source, mode))
		report(&walk, "");
	for (size_t i = 0; i < walk.directories.count && !set_id_search_was_cut(search); i++)
		look_into(&walk, walk.directories.items[i]);
	arena_free(&walk.scratch);
}
