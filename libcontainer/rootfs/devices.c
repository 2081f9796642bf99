/* The container's /dev: nodes, or binds of the host's where none can be made, and the links. */
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs/parts.h"

static const struct device default_devices[] = {
	{"/dev/null", 'c', 1, 3},   {"/dev/zero", 'c', 1, 5},	 {"/dev/full", 'c', 1, 7},
	{"/dev/random", 'c', 1, 8}, {"/dev/urandom", 'c', 1, 9}, {"/dev/tty", 'c', 5, 0},
};

static const struct pair links[] = {
	{"fd", "/proc/self/fd"},       {"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"},
	{"stderr", "/proc/self/fd/2"}, {"core", "/proc/kcore"},	     {"ptmx", "pts/ptmx"},
};

static mode_t file_type(const struct device *device)
{
	return device->type == 'b' ? S_IFBLK : device->type == 'p' ? S_IFIFO : S_IFCHR;
}

/* A /dev that is bound from elsewhere is not ours to fill. */
static bool dev_is_bound(const struct rootfs_plan *plan)
{
	FOR_EACH(step, &plan->steps)
		if (step->kind == STEP_BIND && text_equal(step->mount.destination, "/dev"))
			return true;
	return false;
}

static int open_host_node(const struct device *device, struct error *err)
{
	AUTO_CLOSE int node = open(device->path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (node < 0 || fstat(node, &status) < 0)
		return fail_errno(err, "open the host's %s", device->path);
	if ((status.st_mode & S_IFMT) != file_type(device) ||
	    status.st_rdev != makedev(device->major, device->minor))
		return fail(err, "the host's %s is not the device %c %u:%u", device->path,
			    device->type, device->major, device->minor);
	return fd_take(&node);
}

static int add_device(struct rootfs *rootfs, const struct device *device, struct error *err)
{
	bool bound = rootfs->in_user_namespace && device->type != 'p';
	int node = bound ? open_host_node(device, err) : -1;

	if (bound && node < 0)
		return -1;
	*list_add(rootfs->arena, &rootfs->devices) = *device;
	*list_add(rootfs->arena, &rootfs->nodes) = node;
	return 0;
}

static bool is_configured(const struct devices *devices, const char *path)
{
	FOR_EACH(device, devices)
		if (text_equal(device->path, path))
			return true;
	return false;
}

int devices_gather(struct rootfs *rootfs, struct error *err)
{
	const struct devices *configured = &rootfs->plan->spec->platform.devices;

	rootfs->null_device = open_host_node(&default_devices[0], err);
	if (rootfs->null_device < 0)
		return -1;
	if (dev_is_bound(rootfs->plan))
		return 0;
	FOR_EACH(device, configured)
		if (!text_equal(device->path, "/dev/ptmx") && add_device(rootfs, device, err) < 0)
			return -1;
	for (size_t i = 0; i < ARRAY_SIZE(default_devices); i++)
		if (!is_configured(configured, default_devices[i].path) &&
		    add_device(rootfs, &default_devices[i], err) < 0)
			return -1;
	return 0;
}

static int bind_node(struct rootfs *rootfs, int node, const char *path, struct error *err)
{
	AUTO_CLOSE int point = mount_point_open(rootfs, path, S_IFREG | 0644, NULL, err);
	AUTO_CLOSE int tree = -1;

	if (point < 0)
		return -1;
	tree = mountfd_clone(node, REACH_TOP);
	return tree < 0 || mountfd_attach(tree, point) < 0 ? fail_errno(err, "bind") : 0;
}

static int make_node(struct rootfs *rootfs, const struct device *device, int dev, struct error *err)
{
	const char *directory = path_parent(rootfs->arena, device->path);
	const char *name = path_name(device->path);
	mode_t mode = device->file_mode.set ? device->file_mode.value & 07777 : 0666;
	AUTO_CLOSE int other = -1;
	uint32_t uid;
	uint32_t gid;

	if (id_maps_to_host(rootfs->remap, false, device->uid, &uid, err) < 0 ||
	    id_maps_to_host(rootfs->remap, true, device->gid, &gid, err) < 0)
		return -1;
	if (!text_equal(directory, "/dev")) {
		other = inroot_make(rootfs->root, directory, S_IFDIR | 0755);
		if (other < 0)
			return fail_errno(err, "make its directory");
		dev = other;
	}

	/* What a mount or the image has put there stays. */
	if (mknodat(dev, name, file_type(device) | mode, makedev(device->major, device->minor)) < 0)
		return errno == EEXIST ? 0 : fail_errno(err, "mknod");
	if ((device->uid || device->gid) && fchownat(dev, name, uid, gid, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "chown");
	return 0;
}

/* By a link in the image, /dev could lead into a volume, where nothing of ours belongs. */
static int open_dev(const struct rootfs *rootfs, struct error *err)
{
	int own = rootfs->anchors[ANCHOR_DEV] >= 0 ? rootfs->anchors[ANCHOR_DEV] : rootfs->root;
	AUTO_CLOSE int dev = inroot_make(rootfs->root, "/dev", S_IFDIR | 0755);
	struct statx expected;
	struct statx found;

	if (dev < 0 || statx(dev, "", AT_EMPTY_PATH, STATX_MNT_ID, &found) < 0 ||
	    statx(own, "", AT_EMPTY_PATH, STATX_MNT_ID, &expected) < 0)
		return fail_errno(err, "make /dev");
	if (found.stx_mnt_id != expected.stx_mnt_id)
		return fail(err, "/dev leads into another mount");
	return fd_take(&dev);
}

int devices_make(struct rootfs *rootfs, struct error *err)
{
	AUTO_CLOSE int dev = -1;

	if (!rootfs->devices.count)
		return 0;
	dev = open_dev(rootfs, err);
	if (dev < 0)
		return -1;
	for (size_t i = 0; i < rootfs->devices.count; i++) {
		const struct device *device = &rootfs->devices.items[i];
		AUTO_CLOSE int node = fd_take(&rootfs->nodes.items[i]);

		if ((node >= 0 ? bind_node(rootfs, node, device->path, err)
			       : make_node(rootfs, device, dev, err)) < 0)
			return fail_context(err, "device \"%s\"", device->path);
	}

	/* An image's own ptmx node would open terminals outside the container's devpts. */
	unlinkat(dev, "ptmx", 0);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		if (text_equal(links[i].key, "core") && access(links[i].value, F_OK) < 0)
			continue;
		if (symlinkat(links[i].value, dev, links[i].key) < 0 && errno != EEXIST)
			return fail_errno(err, "link /dev/%s", links[i].key);
	}
	return 0;
}

int rootfs_bind_console(struct rootfs *rootfs, int terminal, struct error *err)
{
	if (bind_node(rootfs, terminal, "/dev/console", err) < 0)
		return fail_context(err, "device \"/dev/console\"");
	return 0;
}
