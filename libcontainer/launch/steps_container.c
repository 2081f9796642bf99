/* The steps that turn a new process into a container. */
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "launch/file_ids.h"
#include "launch/network.h"
#include "launch/steps.h"
#include "launch/sysctls.h"

/* For the runtime's hooks, and the links that it moves in. */
static bool pauses_when_mounted(const struct spec *spec)
{
	const struct hooks *hooks = spec->hooks.of;

	return hooks[HOOK_PRESTART].count || hooks[HOOK_CREATE_RUNTIME].count ||
	       hooks[HOOK_CREATE_CONTAINER].count || spec->platform.net_devices.count;
}

int set_up_namespaces(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;
	const struct spec *spec = launch->spec;

	if (spec->hostname && sethostname(spec->hostname, strlen(spec->hostname)) < 0)
		return fail_errno(err, "hostname: set \"%s\"", spec->hostname);
	if (spec->domainname && setdomainname(spec->domainname, strlen(spec->domainname)) < 0)
		return fail_errno(err, "domainname: set \"%s\"", spec->domainname);
	if ((launch->namespaces->fresh & CLONE_NEWNET) && network_raise_link("lo", err) < 0)
		return -1;

	/* After the runtime's hooks, since a sysctl can name a link that they bring. */
	return sysctls_apply(&spec->platform.sysctl, launch->remap, launch->proc, err);
}

static int ask_for_source(void *context, size_t step, int *tree, struct error *err)
{
	struct child *child = context;

	if (channel_send(child->channel, MESSAGE_WANT_SOURCE, (int)step, NULL, *tree, err) < 0)
		return -1;
	fd_close(tree);
	return child_await(child, child->channel, tree, err);
}

static int hand_over(void *context, enum hold_mount which, int tree, struct error *err)
{
	struct child *child = context;

	return channel_send(child->channel, MESSAGE_HAND_OVER, (int)which, NULL, tree, err);
}

static void send_note(void *context, const char *text)
{
	struct child *child = context;
	struct error ignored;

	channel_send(child->channel, MESSAGE_NOTE, 0, text, -1, &ignored);
}

int gather_rootfs(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;
	const struct namespaces *namespaces = launch->namespaces;

	child->rootfs = (struct rootfs){
		.arena = launch->arena,
		.plan = launch->rootfs,
		.helper = {child, ask_for_source, hand_over, send_note},
		.remap = launch->remap,
		.remap_namespace = namespaces->user,
		.in_user_namespace = !launch->host->privileged ||
				     (namespaces->user >= 0 && !namespaces->user_comes_last),
	};
	return rootfs_gather(&child->rootfs, err);
}

int act_as_container_root(struct child *child, struct error *err)
{
	const struct id_maps *remap = child->launch->remap;
	uint32_t uid;
	uint32_t gid;

	if (!remap)
		return become_root(child, err);
	if (!id_mappings_to_host(&remap->uids, 0, &uid) ||
	    !id_mappings_to_host(&remap->gids, 0, &gid))
		return fail(err, "the remap has no root");
	return file_ids_set(uid, gid, err);
}

int mount_rootfs(struct child *child, struct error *err)
{
	return rootfs_mount(&child->rootfs, err);
}

int enter_network(struct child *child, struct error *err)
{
	AUTO_CLOSE int network = -1;

	if (!child->launch->namespaces->network_comes_later)
		return 0;
	if (child_await(child, child->channel, &network, err) < 0)
		return -1;
	return setns(network, CLONE_NEWNET) < 0 ? fail_errno(err, "enter the network namespace")
						: 0;
}

int furnish_rootfs(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;

	if (rootfs_furnish(&child->rootfs, err) < 0 || open_terminal(child, err) < 0 ||
	    (child->terminal >= 0 && rootfs_bind_console(&child->rootfs, child->terminal, err) < 0))
		return -1;

	/* Hooks and sysctls need the host's root again. */
	return launch->remap ? file_ids_set(launch->host->uid, launch->host->gid, err) : 0;
}

int run_create_hooks(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;
	struct hook_context context = {.state = launch->state, .container = -1};
	bool pauses = pauses_when_mounted(launch->spec);

	if (channel_send(child->channel, MESSAGE_MOUNTED, pauses, NULL, -1, err) < 0)
		return -1;
	if (!pauses)
		return 0;
	if (child_await(child, child->channel, NULL, err) < 0)
		return -1;
	if (fchdir(child->rootfs.root) < 0)
		return fail_errno(err, "enter the rootfs");
	context.state.pid = child->host_pid;
	return hooks_run(launch->spec, HOOK_CREATE_CONTAINER, &context, err);
}

int enter_rootfs(struct child *child, struct error *err)
{
	return rootfs_seal(&child->rootfs, err) < 0 ? -1 : rootfs_enter(&child->rootfs, err);
}

/* CRIU saves no descriptor that leads to a mount of another namespace. */
static int reopen_terminal(struct child *child, struct error *err)
{
	AUTO_CLOSE int again = -1;
	struct stat before;
	struct stat after;
	const char *path;

	if (fstat(child->terminal, &before) < 0)
		return fail_errno(err, "process.terminal: stat");
	path = arena_printf(child->launch->arena, "/dev/pts/%u", minor(before.st_rdev));
	again = open_resolving(AT_FDCWD, path, O_RDWR | O_NOCTTY, 0, RESOLVE_NO_MAGICLINKS);
	if (again < 0 || fstat(again, &after) < 0)
		return fail_errno(err, "process.terminal: open %s", path);
	if (after.st_dev != before.st_dev || after.st_ino != before.st_ino)
		return fail(err, "process.terminal: %s is another file", path);
	fd_replace(&child->terminal, fd_take(&again));
	return 0;
}

/* The copy belongs to the user namespace. The kernel locks its mounts, and their flags, in place.
 */
int take_over_mounts(struct child *child, struct error *err)
{
	if (!child->launch->owns_mounts)
		return 0;
	if (unshare(CLONE_NEWNS) < 0)
		return fail_errno(err, "give the user namespace a mount namespace");
	fd_replace(&child->rootfs.root, open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
	if (child->rootfs.root < 0)
		return fail_errno(err, "open the root anew");
	return child->terminal < 0 ? 0 : reopen_terminal(child, err);
}

int forbid_namespaces(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;

	if (!launch->forbid_namespaces || launch->namespaces->user < 0)
		return 0;
	/*
	 * An engine's later containers may join the config's own user namespace, and make their
	 * other namespaces in it. A workload could make those only from a new user namespace.
	 */
	return sysctls_forbid_namespaces(launch->proc, launch->namespaces->user_comes_last, err);
}
