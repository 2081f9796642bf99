#include "rootfs/served.h"

#include <fcntl.h>
#include <sched.h>

#include "base/fd.h"
#include "rootfs/mountfd.h"
#include "rootfs/source.h"

static const struct shown_namespace {
	const char *type;
	const char *file;
	int kind;
	unsigned long flags;
} shown_namespaces[] = {
	{"sysfs", "/proc/thread-self/ns/net", CLONE_NEWNET, MS_RDONLY},
	{"mqueue", "/proc/thread-self/ns/ipc", CLONE_NEWIPC},
};

static const struct shown_namespace *find_shown(const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(shown_namespaces); i++)
		if (text_equal(type, shown_namespaces[i].type))
			return &shown_namespaces[i];
	return NULL;
}

const char *foreign_namespace_file(const char *type)
{
	return find_shown(type) ? find_shown(type)->file : NULL;
}

static int serve_filesystem(const struct mount_step *step, int *tree, struct error *err)
{
	const struct shown_namespace *shown = find_shown(step->mount.type);
	AUTO_CLOSE int own = shown ? open(shown->file, O_RDONLY | O_CLOEXEC) : -1;
	struct filesystem filesystem = {.type = step->mount.type, .source = step->mount.source};
	struct mount_flags flags = {.set = step->options.flags.set};

	if (!shown)
		return fail_code(err, EPROTO, "the container must make this mount itself");

	/* Going to where we are shows that we may come back. */
	if (own < 0 || setns(own, shown->kind) < 0 || setns(*tree, shown->kind) < 0)
		return fail_errno(err, "its namespace is not the container's");
	fd_replace(tree, mountfd_make(&filesystem, err));
	if (setns(own, shown->kind) < 0)
		return fail_errno(err, "leave the container's namespace");
	flags.set |= shown->flags;
	if (*tree >= 0 && mountfd_set_flags(*tree, REACH_TOP, flags) < 0)
		return fail_errno(err, "set the flags");
	return *tree < 0 ? -1 : 0;
}

static int clone_from_host(const struct mount_step *step, struct error *err)
{
	AUTO_CLOSE int source = source_open(step, -1, err);
	AUTO_CLOSE int tree = source < 0 ? -1 : source_clone(source, step, err);

	/* A clone from the host's namespace is a peer of the host's mount. */
	if (tree >= 0 && mountfd_set_propagation(tree, MS_SLAVE | MS_REC) < 0)
		return fail_errno(err, "stop propagation");
	return fd_take(&tree);
}

int rootfs_serve_source(const struct host *host, int proc, int user_namespace,
			const struct id_maps *remap, const struct mount_step *step, int *tree,
			struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct id_maps maps = {step->mount.uid_mappings, step->mount.gid_mappings};
	AUTO_CLOSE int own_namespace = -1;

	if (step->kind != STEP_BIND)
		return serve_filesystem(step, tree, err);
	if (*tree < 0 && (*tree = clone_from_host(step, err)) < 0)
		return -1;
	if (!step->options.idmap)
		return 0;

	/* A config knows of no remap, so what its mappings call host ids are the container's. */
	if (remap && maps.uids.count) {
		maps = id_maps_compose(&arena, &maps, remap);
		if (!maps.uids.count || !maps.gids.count)
			return fail(err, "its mappings lead to no id of the container's");
	}
	if (maps.uids.count) {
		user_namespace = own_namespace = user_namespace_make(host, proc, &maps, err);
		if (own_namespace < 0)
			return -1;
	}
	if (mountfd_idmap(*tree, step->options.idmap, user_namespace) < 0 &&
	    !(step->mount.may_lack_idmap && mountfd_cannot_idmap()))
		return fail_errno(err, "idmap");
	return 0;
}
