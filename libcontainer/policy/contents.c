#include "policy/contents.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"
#include "policy/engines.h"
#include "policy/wildcards.h"

#define MAX_DIRECTORIES 64
#define MAX_NAMES 4096
#define MAX_TABLE_BYTES (256 * MIB)

/* clang-format off */
static const char *const manager_sockets[] = {
	"docker*.sock", "cri-docker*.sock", "containerd*.sock*", "podman*.sock", "crio.sock",
	"buildkitd.sock", "kubelet.sock", "kine.sock*", "libvirt*-sock*", "virt*d*-sock*",
	"lxd/unix.socket", "incus/unix.socket*", "systemd/private", "systemd/io.systemd.*",
	"system_bus_socket", "snapd*.socket", "daemon-socket/socket", NULL,
};

/* A container leaves such sockets in its own volumes, so they count only while the host listens. */
static const char *const session_sockets[] = {
	"agent.[0-9]*", "*ssh-agent*", "openssh_agent", "keyring/*", "S.gpg-agent*", "bus",
	"tmux-[0-9]*/*", "screen/S-*/*", "*qmp*", "monitor.sock", "firecracker*.sock*",
	"tailscaled.sock", NULL,
};

static const char *const database_sockets[] = {
	".s.PGSQL.*", "mysql*.sock", "mariadb*.sock", "mongodb-*.sock", "redis*.sock",
	"valkey*.sock", "memcached*.sock", NULL,
};
/* clang-format on */

bool is_database_socket(const char *path)
{
	return matches_any(database_sockets, path_name(path));
}

/* A pattern is for the last name of an absolute path, or with a slash for its last two. */
static bool ends_in_any(const char *const *patterns, const char *path)
{
	const char *last = path_name(path);
	const char *slash = memrchr(path, '/', (size_t)(last - 1 - path));

	for (; *patterns; patterns++)
		if (relate_to_pattern(slash && strchr(*patterns, '/') ? slash + 1 : last,
				      *patterns) == SAME)
			return true;
	return false;
}

void findings_add_owner(struct arena *arena, struct bind_findings *findings, uid_t owner)
{
	if (!ids_contain(&findings->owners, owner))
		*list_add(arena, &findings->owners) = owner;
}

struct contents_walk {
	struct arena *arena;
	const struct contents_search *search;
	bool is_engines; /* the tree lies in an engine's state, as a volume does */
	const char *last_engine;
	struct strings directories;
	size_t names;
	bool complete; /* so the kernel need not be asked */
	const char *found;
	bool is_job_store; /* and no socket */
};

static bool is_job_store(const char *path)
{
	struct stat status;

	return text_equal(path_name(path), "store") &&
	       fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0 &&
	       status.st_uid == JOB_STORE_OWNER;
}

static void note_engine(struct contents_walk *walk, const char *path)
{
	struct arena *arena = walk->search->locator->arena;
	const char *root =
		is_engines_name(path_name(path)) ? engine_root_above(walk->arena, path) : NULL;

	if (root && !text_equal(root, walk->last_engine))
		strings_add(arena, &walk->search->findings->engine_paths,
			    arena_strdup(arena, path));
	walk->last_engine = root ?: walk->last_engine;
}

/* By its name, since a home on another machine may be closed even to root. */
static void note_owner(struct contents_walk *walk, const char *path)
{
	struct stat status;

	if (fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0)
		findings_add_owner(walk->search->locator->arena, walk->search->findings,
				   status.st_uid);
}

static void look_at(struct contents_walk *walk, const char *directory, const struct dirent *entry)
{
	unsigned char type = entry->d_type;
	struct stat status;
	const char *path;

	if ((type != DT_DIR && type != DT_SOCK && type != DT_UNKNOWN) ||
	    text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
		return;
	path = arena_printf(walk->arena, "%s/%s", directory, entry->d_name);
	if (type == DT_UNKNOWN && lstat(path, &status) == 0)
		type = IFTODT(status.st_mode);
	if (type == DT_DIR && !walk->is_engines)
		note_engine(walk, path);
	walk->is_job_store = type == DT_DIR && is_job_store(path);
	if (walk->is_job_store || (type == DT_SOCK && ends_in_any(manager_sockets, path)))
		walk->found = path;
	else if (type == DT_DIR && walk->directories.count < MAX_DIRECTORIES)
		strings_add(walk->arena, &walk->directories, path);
	else if (type == DT_DIR || (type == DT_SOCK && ends_in_any(session_sockets, path)))
		walk->complete = false;
}

/* It enters no other mount, where an automounter or a dead server could be waiting. */
static int look_into(struct contents_walk *walk, int top, const char *inner, const char *path)
{
	AUTO_CLOSE int fd = open_resolving(top, *inner ? inner : ".", O_RDONLY | O_DIRECTORY, 0,
					   RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	int failure = directory ? 0 : errno;
	const struct dirent *entry;

	if (*inner && !walk->is_engines && failure != EXDEV)
		note_owner(walk, path);
	if (!directory) {
		walk->complete = false;
		errno = failure;
		return is_unreachable(errno) || errno == EXDEV || errno == ENAMETOOLONG ? 0 : -1;
	}
	fd_take(&fd);
	while (!walk->found && ++walk->names < MAX_NAMES && (entry = readdir(directory)))
		look_at(walk, path, entry);
	walk->complete &= walk->names < MAX_NAMES;
	closedir(directory);
	return 0;
}

static int walk_mount(struct contents_walk *walk, const char *top_path, struct error *err)
{
	AUTO_CLOSE int top = open(top_path, O_PATH | O_CLOEXEC);
	size_t next = walk->directories.count;

	if (top < 0)
		return is_unreachable(errno) ? 0 : fail_errno(err, "open %s", top_path);
	strings_add(walk->arena, &walk->directories, top_path);
	for (; next < walk->directories.count && !walk->found && walk->names < MAX_NAMES; next++) {
		const char *path = walk->directories.items[next];

		if (look_into(walk, top, path_below(path, top_path), path) < 0)
			return fail_errno(err, "look for sockets in %s", path);
	}
	return 0;
}

static int ask_kernel(struct contents_search *search, struct error *err)
{
	struct arena *arena = search->locator->arena;
	AUTO_FREE struct arena scratch = {0};
	struct text table = {.arena = &scratch};
	char real[PATH_MAX];

	if (search->asked_kernel)
		return 0;
	search->asked_kernel = true;
	if (file_read(AT_FDCWD, "/proc/self/net/unix", MAX_TABLE_BYTES, &table, err) < 0)
		return -1;
	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, " /");

		if (path &&
		    (ends_in_any(manager_sockets, path + 1) ||
		     ends_in_any(session_sockets, path + 1)) &&
		    realpath(path + 1, real))
			strings_add(arena, &search->listening, arena_strdup(arena, real));
	}
	return 0;
}

int contents_find_danger(struct contents_search *search, const char *directory, const char **found,
			 struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct contents_walk walk = {.arena = &scratch,
				     .search = search,
				     .is_engines = engine_root_above(&scratch, directory),
				     .complete = true};

	if (walk_mount(&walk, directory, err) < 0)
		return -1;
	if (!walk.complete) {
		FOR_EACH(mount, search->locator->mounts) {
			const char *rest = path_below(mount->point, directory);

			if (rest && *rest && text_equal(mount->type, "tmpfs") &&
			    walk_mount(&walk, mount->point, err) < 0)
				return -1;
		}
		if (ask_kernel(search, err) < 0)
			return -1;
	}
	FOR_EACH(path, &search->listening)
		if (!walk.found && path_below(*path, directory))
			walk.found = *path;
	*found = walk.found ? arena_printf(search->locator->arena, "the %s %.200s",
					   walk.is_job_store ? "job store" : "socket",
					   path_below(walk.found, directory))
			    : NULL;
	return 0;
}
