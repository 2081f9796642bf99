/* Finding out what each bind's source really is, and where the host's guarded paths really are. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/facts.h"
#include "spec/mount_options.h"

/* An engine's own sources lie deeper: a child such as "containers" holds everyone's. */
#define ENGINE_STATE (GUARD_WHOLE | GUARD_CHILDREN)
#define SYSTEM_FILES (GUARD_WRITES | GUARD_ITS_MOUNTS)
#define OWN_STATE (GUARD_WHOLE | GUARD_WRITES)

static const struct named_value guarded_paths[] = {
	{"/", GUARD_WHOLE},
	{"/proc", GUARD_WHOLE | GUARD_INSIDE},
	{"/sys", GUARD_WHOLE | GUARD_INSIDE},
	{"/dev", GUARD_WHOLE | GUARD_WRITES | GUARD_OWN_FILES},
	{"/etc", GUARD_WHOLE | SYSTEM_FILES},
	{"/root", GUARD_WHOLE | GUARD_DOT_NAMES},
	{"/run", GUARD_WHOLE},
	{"/usr", SYSTEM_FILES},
	{"/boot", SYSTEM_FILES},
	{"/bin", GUARD_WRITES},
	{"/sbin", GUARD_WRITES},
	{"/lib", GUARD_WRITES},
	{"/lib64", GUARD_WRITES},
	{"/var/spool/cron", GUARD_WRITES},
	{"/run/systemd", GUARD_WHOLE | GUARD_WRITES},
	{"/run/dbus", GUARD_WHOLE},
	{"/run/user", ENGINE_STATE},
	{"/run/docker.sock", GUARD_WHOLE},
	{"/run/docker", ENGINE_STATE},
	{"/run/containerd", ENGINE_STATE},
	{"/run/containers/storage", ENGINE_STATE},
	{"/run/podman", GUARD_WHOLE},
	{"/run/crio", GUARD_WHOLE},
	{"/run/buildkit", GUARD_WHOLE},
	{"/run/k3s/containerd", ENGINE_STATE},
	{"/run/runc", OWN_STATE},
	{"/run/crun", OWN_STATE},
	{"/run/redoubt", OWN_STATE},
	{"/var/lib/docker", ENGINE_STATE},
	{"/var/lib/containerd", ENGINE_STATE},
	{"/var/lib/containers/storage", ENGINE_STATE},
	{"/var/lib/kubelet", ENGINE_STATE},
	{"/var/lib/rancher", ENGINE_STATE},
	{"/var/lib/rancher/k3s/agent", ENGINE_STATE},
	{"/var/lib/rancher/k3s/agent/containerd", ENGINE_STATE},
	{"/var/lib/rancher/k3s/server", GUARD_WHOLE | GUARD_INSIDE},
	{"/var/lib/rancher/rke2/agent", ENGINE_STATE},
	{"/var/lib/rancher/rke2/agent/containerd", ENGINE_STATE},
	{"/var/lib/rancher/rke2/server", GUARD_WHOLE | GUARD_INSIDE},
	{"/var/lib/redoubt", GUARD_WHOLE},
	{0},
};

/* For engines that keep their socket somewhere else. */
static const char *const engine_sockets[] = {"docker.sock", "containerd.sock", "podman.sock",
					     "crio.sock"};

struct survey {
	struct arena *arena;
	struct host_facts *facts;
	int descriptors; /* /proc/self/fd */
};

static int describe(const struct survey *survey, int fd, struct place *place, struct statx *status,
		    struct error *err)
{
	char name[sizeof("2147483647")];
	char path[PATH_MAX];
	ssize_t length;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_MNT_ID, status) < 0)
		return fail_errno(err, "stat");
	snprintf(name, sizeof(name), "%d", fd);
	length = readlinkat(survey->descriptors, name, path, sizeof(path));
	if (length < 0)
		return fail_errno(err, "find its path");
	if (length == sizeof(path))
		return fail_code(err, ENAMETOOLONG, "its path is too long");
	place->path = arena_copy(survey->arena, path, (size_t)length);
	place->mount_id = status->stx_mnt_id;
	return 0;
}

static int find_engine_socket(int directory, struct source_facts *source, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(engine_sockets); i++) {
		struct stat status;

		if (fstatat(directory, engine_sockets[i], &status, AT_SYMLINK_NOFOLLOW) < 0) {
			if (!is_unreachable(errno))
				return fail_errno(err, "stat %s", engine_sockets[i]);
		} else if (S_ISSOCK(status.st_mode)) {
			source->engine_socket = engine_sockets[i];
		}
	}
	return 0;
}

static int inspect_source(const struct survey *survey, const char *path,
			  struct source_facts *source, struct error *err)
{
	/* O_DIRECTORY triggers an automount, as the bind will. */
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statx status;

	if (fd < 0 && errno == ENOTDIR)
		fd = open(path, O_PATH | O_CLOEXEC);
	source->identity.known = true; /* and equal to no file, if there is none now */
	if (fd < 0) {
		if (!is_unreachable(errno))
			return fail_errno(err, "open");
		source->place.path = path_absolute(survey->arena, "/", path);
		return 0;
	}
	if (describe(survey, fd, &source->place, &status, err) < 0)
		return -1;
	source->mode = status.stx_mode;
	source->device_number = makedev(status.stx_rdev_major, status.stx_rdev_minor);
	source->identity.device = makedev(status.stx_dev_major, status.stx_dev_minor);
	source->identity.inode = status.stx_ino;
	return S_ISDIR(source->mode) ? find_engine_socket(fd, source, err) : 0;
}

/* 1, or 0 for a path that leads nowhere. */
static int find_place(const struct survey *survey, const char *path, struct place *place,
		      struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
	struct statx status;

	if (fd < 0)
		return is_unreachable(errno) ? 0 : fail_errno(err, "open %s", path);
	if (describe(survey, fd, place, &status, err) < 0)
		return fail_context(err, "%s", path);
	return 1;
}

/* Our own directories may be made only later: each is placed by its nearest ancestor. */
static int guard_state(const struct survey *survey, const char *path, struct error *err)
{
	struct guard guard = {.name = "redoubt's state", .rules = OWN_STATE};
	const char *ancestor = path;
	int found;

	if (!path)
		return 0;
	while (!(found = find_place(survey, ancestor, &guard.place, err)) && strlen(ancestor) > 1)
		ancestor = path_parent(survey->arena, ancestor);
	if (found <= 0)
		return found < 0 ? -1 : fail(err, "%s leads nowhere", path);
	if (text_after(path, ancestor))
		path = text_after(path, ancestor);
	guard.place.path = path_absolute(survey->arena, guard.place.path, path + (*path == '/'));
	*list_add(survey->arena, &survey->facts->guards) = guard;
	return 0;
}

static int find_guards(const struct survey *survey, const struct host *host, const char *state_root,
		       struct error *err)
{
	const char *missing = NULL;

	for (const struct named_value *row = guarded_paths; row->name; row++) {
		struct guard *guard = list_add(survey->arena, &survey->facts->guards);
		int found;

		*guard = (struct guard){{row->name}, row->name, (unsigned)row->value};
		if (missing && path_below(row->name, missing))
			continue;
		found = find_place(survey, row->name, &guard->place, err);
		if (found < 0)
			return -1;
		missing = found ? NULL : row->name;
	}
	if (guard_state(survey, state_root, err) < 0)
		return -1;
	return guard_state(survey, host_shared_directory(host), err);
}

static int compare_ids(const void *a, const void *b)
{
	uint64_t first = (*(const struct mount_entry *const *)a)->id;
	uint64_t second = (*(const struct mount_entry *const *)b)->id;

	return (first > second) - (first < second);
}

/* `by_id` is the mount table, sorted. */
static void locate(const struct survey *survey, const struct mount_entry **by_id,
		   struct place *place)
{
	const struct mount_entry *key = &(struct mount_entry){.id = place->mount_id};
	const struct mount_entry **found =
		bsearch(&key, by_id, survey->facts->mounts->count, sizeof(*by_id), compare_ids);
	const char *rest =
		found && place->mount_id ? path_below(place->path, (*found)->point) : NULL;

	if (!rest)
		return;
	place->mount = *found;
	place->inner_path = path_absolute(survey->arena, place->mount->root, rest);
}

static void guard_mounts_below(const struct survey *survey, struct guard top)
{
	FOR_EACH(entry, survey->facts->mounts) {
		const char *rest = path_below(entry->point, top.place.path);

		if (rest && *rest)
			*list_add(survey->arena, &survey->facts->guards) =
				(struct guard){{entry->point, entry->id, entry, entry->root},
					       top.name,
					       GUARD_WRITES};
	}
}

static int locate_all(const struct survey *survey, size_t source_count, struct error *err)
{
	struct host_facts *facts = survey->facts;
	const struct mount_entry **by_id =
		arena_array(survey->arena, facts->mounts->count + 1, sizeof(*by_id));
	struct guard binary = {.name = "redoubt's binary", .rules = GUARD_WRITES};
	size_t guard_count = facts->guards.count;

	for (size_t i = 0; i < facts->mounts->count; i++)
		by_id[i] = &facts->mounts->items[i];
	qsort(by_id, facts->mounts->count, sizeof(*by_id), compare_ids);
	for (size_t i = 0; i < source_count; i++)
		locate(survey, by_id, &facts->sources[i].place);
	for (size_t i = 0; i < guard_count; i++) {
		locate(survey, by_id, &facts->guards.items[i].place);
		if (facts->guards.items[i].rules & GUARD_ITS_MOUNTS)
			guard_mounts_below(survey, facts->guards.items[i]);
	}

	/* A binary that runs from a detached view has no path that a bind could reach. */
	if (find_place(survey, "/proc/self/exe", &binary.place, err) < 0)
		return -1;
	locate(survey, by_id, &binary.place);
	if (binary.place.mount)
		*list_add(survey->arena, &facts->guards) = binary;
	return 0;
}

int gather_sources(struct host *host, struct arena *arena, const char *state_root,
		   const struct spec *spec, struct host_facts *facts, struct error *err)
{
	struct survey survey = {.arena = arena, .facts = facts};
	AUTO_CLOSE int descriptors = -1;

	facts->sources = arena_array(arena, spec->mounts.count + 1, sizeof(*facts->sources));
	FOR_EACH(mount, &spec->mounts) {
		ptrdiff_t index = mount - spec->mounts.items;

		if (!mount_options_parse(arena, mount).bind)
			continue;
		if (descriptors < 0)
			descriptors = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (descriptors < 0)
			return fail_errno(err, "open /proc/self/fd");
		survey.descriptors = descriptors;
		if (inspect_source(&survey, mount->source, &facts->sources[index], err) < 0)
			return fail_context(err, "mounts[%td]: bind \"%s\"", index, mount->source);
	}
	if (descriptors < 0)
		return 0;
	if (find_guards(&survey, host, state_root, err) < 0)
		return -1;
	facts->mounts = host_mounts(host, err);
	return facts->mounts ? locate_all(&survey, spec->mounts.count, err) : -1;
}
