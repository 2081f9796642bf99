#include "policy/engines.h"

#include "base/path.h"
#include "policy/wildcards.h"
#include "spec/mount_options.h"

#define ID_LENGTH 64
#define HEX4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define HEX8 HEX4 HEX4

bool is_engines_id(const char *name)
{
	return strlen(name) == ID_LENGTH && !name[strspn(name, "0123456789abcdef")];
}

/* With "ID" for each name that is one of the random ids of engines, so that a pattern can ask for
 * one. */
static const char *with_ids_marked(struct arena *arena, const char *path)
{
	struct strings names = text_split(arena, path, "/");

	FOR_EACH(name, &names)
		*name = is_engines_id(*name) ? "ID" : text_equal(*name, "ID") ? "id" : *name;
	return arena_printf(arena, "/%s", text_join(arena, &names, "/"));
}

enum engine_mount engine_mount_kind(struct arena *arena, const struct mount *mount,
				    const char *bundle)
{
	static const char *const files[] = {"/etc/hostname", "/etc/hosts", "/etc/resolv.conf",
					    "/run/.containerenv", NULL};
	static const char *const files_sources[] = {"*/ID/*", "*/pods/*/etc-hosts", NULL};
	static const char *const reports[] = {"*/pods/" HEX8 "*/containers/*/" HEX8, NULL};
	static const char *const volumes[] = {
		"*/volumes/ID/_data",	      /* Docker and Podman */
		"*/volumes/*/ID/_data",	      /* nerdctl */
		"*/containers/ID/volumes/ID", /* containerd's CRI */
		"*/ID/userdata/mounts/*",     /* CRI-O */
		NULL,
	};
	const char *source = with_ids_marked(arena, mount->source);

	if (matches_any(files, mount->destination) &&
	    (matches_any(files_sources, source) || (bundle && path_below(mount->source, bundle))))
		return ENGINE_FILE;
	if (matches_any(reports, source))
		return ENGINE_REPORT;
	return matches_any(volumes, source) ? ENGINE_VOLUME : ENGINE_NONE;
}

bool is_buildahs_source(const char *source)
{
	static const char *const sources[] = {"*/buildah*/mnt/buildah-bind-target-*", NULL};

	return matches_any(sources, source);
}

bool is_engines_name(const char *name)
{
	return is_engines_id(name) || text_equal(name, "_data") ||
	       text_after(name, "io.containerd.");
}

const char *engine_root_above(struct arena *arena, const char *path)
{
	static const char *const layouts[] = {
		"containers/ID",
		"volumes/ID/_data",
		"*-containers/ID",
		"overlay*/ID",
		"fuse-overlayfs/ID",
		"vfs/dir/ID",
		"btrfs/subvolumes/ID",
		"zfs/graph/ID",
		"rootfs/*/ID",
		"io.containerd.*.v[0-9]*",
		"runc-*/snapshots/snapshots",
		"buildkit/executor",
		"etchosts/*/ID",
		"pods/*-*-*-*-*/*",
		"pods/*/etc-hosts",
	};
	const char *marked;

	if (path[0] != '/')
		return NULL;
	path = path_absolute(arena, "/", path);
	marked = with_ids_marked(arena, path);

	/* The two are walked in step, from the second name on: "/" is no engine's. */
	for (const char *end = path;
	     (end = strchr(end + 1, '/')) && (marked = strchr(marked + 1, '/'));)
		for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
			if (relate_to_pattern(marked + 1, layouts[i]) >= SAME)
				return arena_copy(arena, path, (size_t)(end - path));
	return NULL;
}

static bool lies_at(const char *path, const char *top, const char *pattern)
{
	const char *rest = path_below(path, top);

	return rest && !strstr(path, "/..") && !strpbrk(path, "\\\"") &&
	       relate_to_pattern(rest, pattern) == SAME;
}

static bool is_image_option(struct arena *arena, const char *option, const char *store,
			    const char *bundle)
{
	static const char *const harmless[] = {"context=*", "index=off", "userxattr",
					       "volatile",  "c[0-9]*\"", NULL};
	const char *written = text_after(option, "upperdir=") ?: text_after(option, "workdir=");
	const char *lower = text_after(option, "lowerdir=");
	struct strings layers;

	if (!lower)
		return written ? lies_at(written, bundle, "overlay/*/*")
			       : matches_any(harmless, option);
	layers = text_split(arena, lower, ":");
	FOR_EACH(layer, &layers)
		if (!lies_at(*layer, bundle, "overlay/*/lower") &&
		    !lies_at(*layer, store, "overlay/*/merged") &&
		    !lies_at(*layer, store, "overlay/*/diff") &&
		    !lies_at(*layer, store, "vfs/dir/*"))
			return false;
	return true;
}

bool is_image_overlay(struct arena *arena, const struct mount *mount, const char *bundle)
{
	const char *store = bundle && text_equal(mount->type, "overlay")
				    ? engine_root_above(arena, bundle)
				    : NULL;
	struct strings options;

	if (!store || !lies_at(bundle, store, "*-containers/*/userdata"))
		return false;
	options = mount_options_parse(arena, mount).data;
	options = text_split(arena, text_join(arena, &options, ","), ",");
	FOR_EACH(option, &options)
		if (!is_image_option(arena, *option, store, bundle))
			return false;
	return true;
}

/*
 * An image can carry the annotation that says "sandbox". It cannot know the random id that the
 * engine is going to give the container, which ends the cgroup's path: only a pod's pause container
 * has its own id as the id of its sandbox.
 */
bool is_pause_container(const struct spec *spec)
{
	static const struct {
		const char *type, *sandbox_id;
	} engines[] = {
		{"io.kubernetes.cri.container-type", "io.kubernetes.cri.sandbox-id"},
		{"io.kubernetes.cri-o.ContainerType", "io.kubernetes.cri-o.SandboxID"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *id = pairs_get(&spec->annotations, engines[i].sandbox_id);

		if (text_equal(pairs_get(&spec->annotations, engines[i].type), "sandbox") && id &&
		    is_engines_id(id) && spec->platform.cgroups_path &&
		    text_ends_with(spec->platform.cgroups_path, id))
			return true;
	}
	return false;
}
