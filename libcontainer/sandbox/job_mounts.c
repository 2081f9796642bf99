/* A job's mounts: the kernel's, the view of the host, and the caller's binds. */
#include <sys/param.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "sandbox/host_view.h"
#include "sandbox/job_config.h"
#include "sandbox/skeleton.h"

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
static void add_kernel_mounts(struct arena *arena, struct spec *spec, const struct policy *policy,
			      bool lasts)
{
	/* A debugger writes its breakpoints through /proc. */
	bool is_roomy = lasts || strings_contain(&policy->syscalls.allow, "ptrace");

	/* It outlives the process that filled it, so a workspace's must leave memory to work in. */
	uint64_t shared_bytes = policy->scratch.bytes / (lasts ? 6 : 1);

	add_mount(arena, spec, "proc", "proc", "/proc",
		  is_roomy ? "nosuid,nodev,noexec" : "ro,nosuid,nodev,noexec");
	add_mount(arena, spec, "tmpfs", "tmpfs", "/dev", "nosuid,noexec,mode=755,size=64k");
	add_mount(arena, spec, "devpts", "devpts", "/dev/pts",
		  arena_printf(arena, "nosuid,noexec,newinstance,ptmxmode=0666,mode=0600,max=%d",
			       lasts ? 128 : 16));
	add_mount(arena, spec, "tmpfs", "shm", "/dev/shm",
		  arena_printf(arena, "nosuid,nodev,noexec,mode=1777,size=%ju",
			       (uintmax_t)shared_bytes));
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
	AUTO_CLOSE int source = open_resolving(AT_FDCWD, bind->source, O_PATH, 0,
					       bind->is_resolved ? RESOLVE_NO_SYMLINKS : 0);
	struct stat status;

	if (source < 0 || fstat(source, &status) < 0)
		return fail_errno(err, "bind \"%s\"", bind->source);
	mount->keeps_host_ids = bind->as_stranger;
	mount->is_resolved = bind->is_resolved;

	/* Our own programs may lie where the host runs none, as in /run. */
	if (bind->as_stranger && S_ISREG(status.st_mode) && (status.st_mode & S_IXOTH))
		strings_add(arena, &mount->options, "rexec");
	if (!runtime->host.privileged || bind->as_stranger)
		return 0;
	mount->may_lack_idmap = is_open_to_all(bind, status.st_mode);
	strings_add(arena, &mount->options, "idmap");
	mount->uid_mappings = swap_ids(arena, status.st_uid, user->uid);
	mount->gid_mappings = swap_ids(arena, status.st_gid, user->gid);
	return 0;
}

/* The job has ids that own no file of the host's, and so it has the rights of any user. */
static int add_host_view(struct runtime *runtime, bool lasts, struct spec *spec,
			 struct policy *policy, struct error *err)
{
	struct arena *arena = runtime->arena;
	struct strings *allowed = &policy->mounts.allow_read_only;
	struct host_view view;

	if (host_view_prepare(arena, &runtime->host, lasts, &view, err) < 0)
		return -1;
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

/* An image has no name for its own address, so a small layer of ours lies on it. */
static int stack_layers(struct runtime *runtime, const struct job_description *description,
			const struct job_layers *topmost, struct root *root, struct error *err)
{
	struct arena *arena = runtime->arena;
	struct job_layers *layers = arena_new(arena, struct job_layers);
	const char *fittings =
		description->image ? skeleton_of_fittings(arena, &runtime->host, err) : NULL;

	if (description->image && !fittings)
		return -1;
	if (topmost) {
		*layers = (struct job_layers){.is_workspaces = true, .saved = topmost->saved};
		FOR_EACH(layer, topmost)
			*list_add(arena, layers) = *layer;
	}
	if (fittings)
		*list_add(arena, layers) = (struct job_layer){fittings, true};
	*list_add(arena, layers) =
		(struct job_layer){root->path, !description->image && !description->rootfs};
	root->layers = layers;
	return 0;
}

/* Another kernel sees the container's mounts in /dev, but not the files that are put there. */
static int add_node_preload(struct runtime *runtime, struct spec *spec, struct policy *policy,
			    struct error *err)
{
	struct strings *allowed = &policy->mounts.allow_read_only;
	struct job_bind bind;

	if (policy->kernel.isolation == ISOLATION_HOST)
		return 0;
	if (job_provide_node_preload(runtime, &bind, err) < 0)
		return -1;
	*allowed = strings_copy(runtime->arena, allowed);
	strings_add(runtime->arena, allowed, bind.source);
	return add_callers_bind(runtime, spec, &bind, err);
}

int job_add_mounts(struct runtime *runtime, const struct job_description *description,
		   const struct job_layers *layers, struct spec *spec, struct policy *policy,
		   struct error *err)
{
	const struct image *image = description->image;

	spec->root = (struct root){image ? image->rootfs : description->rootfs, .is_jobs = true};
	if (layers || image || !description->rootfs) {
		policy->remap = true;
		policy->keep_ids = false;
	}
	add_kernel_mounts(runtime->arena, spec, policy, layers);
	if (!spec->root.path && add_host_view(runtime, layers, spec, policy, err) < 0)
		return -1;
	if ((layers || image) && stack_layers(runtime, description, layers, &spec->root, err) < 0)
		return -1;
	FOR_EACH(bind, &description->binds)
		if (add_callers_bind(runtime, spec, bind, err) < 0)
			return -1;
	return add_node_preload(runtime, spec, policy, err);
}
