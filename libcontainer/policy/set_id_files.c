#include "policy/set_id_files.h"

#include <dirent.h>
#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"

static bool is_program(const char *path)
{
	AUTO_CLOSE int fd = open_resolving(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0,
					   RESOLVE_NO_SYMLINKS);
	char magic[SELFMAG];

	return fd < 0 || (read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG));
}

/* "chmod -R 2775" is how many share a directory, and its documents must stay writable. */
static bool is_privileged(const char *path, mode_t mode)
{
	if (!S_ISREG(mode))
		return false;
	if (mode & S_ISUID || (mode & S_ISGID && is_program(path)))
		return true;
	return mode & (S_IXUSR | S_IXGRP | S_IXOTH) &&
	       lgetxattr(path, "security.capability", NULL, 0) > 0;
}

struct walk {
	struct set_id_search *search;
	const char *source, *destination;
	struct arena scratch;
	struct strings directories; /* below the source: "" or "/a/b" */
};

static void look_at(struct walk *walk, const char *inner)
{
	const char *path = arena_printf(&walk->scratch, "%s%s", walk->source, inner);
	struct arena *arena = walk->search->arena;
	struct stat status;

	if (fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0)
		return;
	if (S_ISDIR(status.st_mode))
		strings_add(&walk->scratch, &walk->directories, inner);
	else if (is_privileged(path, status.st_mode))
		strings_add(arena, &walk->search->found,
			    path_absolute(arena, "/",
					  arena_printf(arena, "%s%s", walk->destination, inner)));
}

static void look_into(struct walk *walk, const char *inner)
{
	DIR *directory = opendir(arena_printf(&walk->scratch, "%s%s", walk->source, inner));
	const struct dirent *entry;

	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (++walk->search->seen > SET_ID_SEARCH_LIMIT)
			break;
		look_at(walk, arena_printf(&walk->scratch, "%s/%s", inner, entry->d_name));
	}
	closedir(directory);
}

void set_id_files_search(struct set_id_search *search, const char *source, const char *destination)
{
	struct walk walk = {search, source, destination};

	look_at(&walk, "");
	for (size_t i = 0; i < walk.directories.count && search->seen <= SET_ID_SEARCH_LIMIT; i++)
		look_into(&walk, walk.directories.items[i]);
	arena_free(&walk.scratch);
}
