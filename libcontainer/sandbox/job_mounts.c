/* A job's mounts: the kernel's, the view of the host, and the caller's binds. */
#include <sys/param.h>
#include <sys/stat.h>

#include "base/path.h"
#include "sandbox/host_view.h"
#include "sandbox/job_config.h"

static struct mount *add_mount(struct arena *arena, struct spec *spec, const char *type,
			       const char *source, const char *destination, const char *options)
{
	struct mount *mount = list_add(arena, &spec->mounts);

	*mount = (struct mount){.destination = destination,
				.type = type,
				.source = source,
				.options = text_split(arena, options, ",")};
	return mount;
}

/* Java, Go and .NET size their heaps and their pools of threads by what the cgroup's files say. */
static void add_kernel_mounts(struct arena *arena, struct spec *spec, uint64_t scratch_bytes)
{
	add_mount(arena, spec, "proc", "proc", "/proc", "ro,nosuid,nodev,noexec");
	add_mount(arena, spec, "tmpfs", "tmpfs", "/dev", "nosuid,noexec,mode=755,size=64k");
	add_mount(arena, spec, "devpts", "devpts", "/dev/pts",
		  "nosuid,noexec,newinstance,ptmxmode=0666,mode=0600,max=16");
	add_mount(arena, spec, "tmpfs", "shm", "/dev/shm",
		  arena_printf(arena, "nosuid,nodev,noexec,mode=1777,size=%ju",
			       (uintmax_t)scratch_bytes));
	add_mount(arena, spec, "cgroup", "cgroup", "/sys/fs/cgroup", "ro,nosuid,nodev,noexec");

	/* How the host's kernel was built and booted, which can include passwords. */
	spec->platform.masked_paths =
		text_split(arena, "/proc/bootconfig /proc/cmdline /proc/config.gz", " ");
}

static struct mount *add_bind(struct arena *arena, struct spec *spec, const struct job_bind *bind)
{
	return add_mount(arena, spec, "bind", bind->source, bind->destination,
			 bind->writable ? "rbind,rprivate,rnosuid,rnodev"
					: "rbind,rprivate,rnosuid,rnodev,rro");
}

static bool is_open_to_all(const struct job_bind *bind, mode_t mode)
{
	mode_t needed = S_IROTH | (bind->writable ? S_IWOTH : 0) | (S_ISDIR(mode) ? S_IXOTH : 0);

	return (mode & needed) == needed;
}

/* Every other id stays itself: nobody may write a file whose owner or group has no mapping. */
static struct id_mappings swap_ids(struct arena *arena, uint32_t a, uint32_t b)
{
	const uint32_t low = MIN(a, b);
	const uint32_t high = MAX(a, b);
	const struct id_mapping extents[] = {
		{0, 0, low},
		{low, high, 1},
		{low + 1, low + 1, low == high ? 0 : high - low - 1},
		{high, low, low != high},
		{high + 1, high + 1, UINT32_MAX - high - 1},
	};
	struct id_mappings mappings = {0};

	for (size_t i = 0; i < ARRAY_SIZE(extents); i++)
		if (extents[i].size)
			*list_add(arena, &mappings) = extents[i];
	return mappings;
}

/* Without root, the job is the caller already. */
static int add_callers_bind(struct runtime *runtime, struct spec *spec, const struct job_bind *bind,
			    struct error *err)
{
	struct arena *arena = runtime->arena;
	const struct user *user = &spec->process->user;
	struct mount *mount = add_bind(arena, spec, bind);
	struct stat status;

	if (stat(bind->source, &status) < 0)
		return fail_errno(err, "bind \"%s\"", bind->source);
	if (!runtime->host.privileged || is_open_to_all(bind, status.st_mode))
		return 0;
	strings_add(arena, &mount->options, "idmap");
	mount->uid_mappings = swap_ids(arena, status.st_uid, user->uid);
	mount->gid_mappings = swap_ids(arena, status.st_gid, user->gid);
	return 0;
}

/* The job has ids that own no file of the host's, and so it has the rights of any user. */
static int add_host_view(struct runtime *runtime, struct spec *spec, struct policy *policy,
			 struct error *err)
{
	struct arena *arena = runtime->arena;
	struct strings *allowed = &policy->mounts.allow_read_only;
	struct host_view view;

	if (host_view_prepare(arena, &runtime->host, &view, err) < 0)
		return -1;
	policy->remap = true;
	policy->keep_ids = false;
	spec->root.path = view.skeleton;
	*allowed = strings_copy(arena, allowed);
	FOR_EACH(path, &view.binds) {
		add_bind(arena, spec, &(struct job_bind){*path, *path})->keeps_host_ids = true;
		if (path_below(*path, "/etc"))
			strings_add(arena, allowed, *path);
	}
	if (view.hidden)
		add_mount(arena, spec, "tmpfs", "tmpfs", view.hidden,
			  "ro,nosuid,nodev,noexec,mode=755,size=4k");
	return 0;
}

int job_add_mounts(struct runtime *runtime, const struct job_description *description,
		   struct spec *spec, struct policy *policy, struct error *err)
{
	spec->root = (struct root){description->rootfs, .is_jobs = true};
	add_kernel_mounts(runtime->arena, spec, policy->scratch.bytes);
	if (!description->rootfs && add_host_view(runtime, spec, policy, err) < 0)
		return -1;
	FOR_EACH(bind, &description->binds)
		if (add_callers_bind(runtime, spec, bind, err) < 0)
			return -1;
	return 0;
}
