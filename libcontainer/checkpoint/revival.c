#include "checkpoint/revival.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "cgroup/hierarchy.h"
#include "checkpoint/rpc_options.h"
#include "checkpoint/saved_files.h"
#include "checkpoint/shadow.h"
#include "checkpoint/staging.h"
#include "checkpoint/stdio_pipes.h"
#include "confine/apparmor.h"
#include "launch/birth.h"

/* How CRIU is told of each namespace that a config can join: by the image's key, or by name. */
static const struct joinable {
	int type;
	const char *name, *key;
} joinables[] = {
	{CLONE_NEWNET, "net", EXTERNAL_NETWORK},
	{CLONE_NEWPID, "pid", EXTERNAL_PIDS},
	{CLONE_NEWIPC, "ipc"},
	{CLONE_NEWUTS, "uts"},
	{CLONE_NEWTIME, "time"},
	{CLONE_NEWUSER, "user"},
};

/* What the child that becomes CRIU works from. */
struct handing {
	const struct revival *revival;
	const struct mould *mould;
	struct cgroup_entry entry;
	int *fds;
};

void revival_close(struct revival *revival)
{
	criu_close(&revival->criu);
}

static int open_image(const struct checkpoint_options *options, struct error *err)
{
	int image = open(options->image_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return image < 0 ? fail_errno(err, "open the image %s", options->image_path) : image;
}

int revival_open(struct arena *arena, const struct checkpoint_options *options,
		 struct revival *revival, struct error *err)
{
	AUTO_CLOSE int image = open_image(options, err);

	revival->options = options;
	if (image < 0)
		return -1;
	if (manifest_read(arena, image, &revival->manifest, err) < 0 ||
	    stdio_pipes_load(arena, image, revival->manifest.version, revival->pipes, err) < 0)
		return fail_context(err, "the image %s", options->image_path);
	return 0;
}

/* The label that the config gives a process, as CRIU spells it; or NULL. */
static const char *label_of(const struct subject *subject)
{
	const struct process *process = subject->spec->process;

	if (process->selinux_label)
		return arena_printf(subject->arena, "selinux:%s", process->selinux_label);
	if (process->apparmor_profile && apparmor_enabled())
		return arena_printf(subject->arena, "apparmor:%s", process->apparmor_profile);
	return NULL;
}

int revival_judge(const struct revival *revival, const struct subject *subject,
		  const struct policy *unsettled, struct error *err)
{
	const struct checkpoint_options *options = revival->options;
	const char *mount_label = subject->spec->platform.mount_label;

	if (manifest_judge(&revival->manifest, subject, unsettled, err) < 0)
		return fail_context(err, "the image %s", options->image_path);
	if (subject->hardening->checkpoint &&
	    ((options->lsm_profile && !text_equal(options->lsm_profile, label_of(subject))) ||
	     (options->lsm_mount_context && !text_equal(options->lsm_mount_context, mount_label))))
		return fail_code(
			err, EPERM,
			"under policy \"%s\", --lsm-profile and --lsm-mount-context can name "
			"only the labels that the container would be created with",
			subject->policy->name);
	if (rpc_options_judge(subject, options, err) < 0)
		return -1;
	return rpc_options_check(subject->arena, options, err);
}

/* Under a remap CRIU is in them itself, and the image has none of them. */
static bool is_joined(const struct subject *subject, const struct joinable *joinable)
{
	const struct namespace_entry *entry = spec_namespace(subject->spec, joinable->type);

	return entry && entry->path && !subject->hardening->remap;
}

static int enter_cgroup(struct handing *handing, struct error *err)
{
	const struct mould *mould = handing->mould;

	if (cgroup_entry_join(&handing->entry, err) < 0 ||
	    confine_raise(mould->confinement, mould->proc, err) < 0)
		return -1;

	/* CRIU saves no I/O priority, memory policy or keyring, so the processes inherit its own.
	 */
	if (confine_place(mould->confinement, err) < 0)
		return -1;
	return confine_keyring(mould->confinement, mould->proc, err);
}

static int load_files(struct handing *handing, struct error *err)
{
	const struct revival *revival = handing->revival;
	AUTO_CLOSE int image = open_image(revival->options, err);

	if (image < 0)
		return -1;
	return saved_files_load(handing->mould->subject, &revival->mounts, image,
				&revival->manifest.mounts, err);
}

/* The mould was given the streams as `create` gives them, a courier's pipes and all. */
static int take_streams(struct handing *handing, struct error *err)
{
	const struct subject *subject = handing->mould->subject;
	const struct owner root = id_maps_apply(&subject->maps, (struct owner){0, 0});
	int *streams = handing->fds + CRIU_FD_STREAMS;
	struct stat status;

	for (int i = 0; i < 3; i++) {
		streams[i] = pidfd_getfd(subject->pidfd, i, 0);
		if (streams[i] < 0 || fstat(streams[i], &status) < 0)
			return fail_errno(err, "take the container's descriptor %d", i);

		/* CRIU opens a pipe anew as the container's root, who must know both of its ids. */
		if (root.gid && S_ISFIFO(status.st_mode) &&
		    text_after(
			    link_read(subject->arena, AT_FDCWD,
				      arena_printf(subject->arena, "/proc/self/fd/%d", streams[i]))
				    ?: "",
			    "pipe:") &&
		    fchown(streams[i], (uid_t)-1, root.gid) < 0)
			return fail_errno(err, "give the container its descriptor %d", i);
	}
	if (handing->revival->options->shell_job && !subject->spec->process->terminal)
		handing->fds[CRIU_FD_INPUT] = streams[STDIN_FILENO];
	return 0;
}

static int take_namespaces(struct handing *handing, struct error *err)
{
	const struct subject *subject = handing->mould->subject;
	int types = subject->hardening->remap ? CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC : 0;

	for (size_t i = 0; i < ARRAY_SIZE(joinables); i++) {
		const char *path = arena_printf(subject->arena, "/proc/%d/ns/%s", subject->pid,
						joinables[i].name);

		if (is_joined(subject, &joinables[i]) &&
		    (handing->fds[CRIU_FD_NAMESPACES + i] = open(path, O_RDONLY | O_CLOEXEC)) < 0)
			return fail_errno(err, "open %s", path);
	}
	if (rpc_options_ignore_cgroups(subject, handing->revival->options))
		types |= CLONE_NEWCGROUP;
	if (types && setns(subject->pidfd, types) < 0)
		return fail_errno(err, "enter the container's namespaces");
	return 0;
}

static int take_mounts(struct handing *handing, struct error *err)
{
	const struct mould *mould = handing->mould;

	if (staging_enter(mould->subject, err) < 0 ||
	    cgroup_yard_lay_out(mould->subject->arena, &handing->revival->yard, err) < 0 ||
	    staging_lay_out(mould->subject, &handing->revival->mounts, err) < 0)
		return -1;
	if (mould->enclosure &&
	    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return fail_errno(err, "mount the /proc of the keeper's pid namespace");
	return 0;
}

/* After the change of mount namespace, since CRIU mounts things in its work directory. */
static int open_directories(struct handing *handing, struct error *err)
{
	const struct checkpoint_options *options = handing->revival->options;
	const struct subject *subject = handing->mould->subject;
	AUTO_CLOSE int image = open_image(options, err);
	int *fds = handing->fds;

	if (image < 0)
		return -1;
	fds[CRIU_FD_IMAGE] =
		subject->maps.uids.count ? shadow_mount(subject, image, err) : fd_take(&image);
	if (fds[CRIU_FD_IMAGE] < 0)
		return -1;
	fds[CRIU_FD_WORK] = directory_open_or_make(options->work_path, 0700, err);
	return fds[CRIU_FD_WORK] < 0 ? -1 : 0;
}

static int prepare_criu(void *context, int fds[CRIU_FDS], struct error *err)
{
	static int (*const steps[])(struct handing *, struct error *) = {
		enter_cgroup, /* first, so that the files count against the container's memory */
		load_files,   take_streams, take_namespaces, take_mounts, open_directories,
	};
	struct handing *handing = context;

	handing->fds = fds;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i](handing, err) < 0)
			return -1;
	return 0;
}

static void describe_mounts(struct revival *revival, const struct subject *subject)
{
	struct criu_request *request = &revival->request;
	const struct mount_roles *mounts = &revival->mounts;

	rpc_options_put_strings(request, RPC_EXT_MNT, NULL_DEVICE_KEY,
				staging_path(subject, mounts, staging_null_index(mounts)));
	FOR_EACH(mount, mounts) {
		const char *path = staging_path(subject, mounts, (size_t)(mount - mounts->items));

		if (text_equal(mount->point, "/"))
			protobuf_put_string(&request->options, RPC_ROOT, path);
		else if (mount->key && !text_equal(mount->key, NULL_DEVICE_KEY))
			rpc_options_put_strings(request, RPC_EXT_MNT, mount->key, path);
	}
}

static void describe_descriptors(struct revival *revival, const struct subject *subject)
{
	struct criu_request *request = &revival->request;

	for (unsigned i = 0; i < ARRAY_SIZE(revival->pipes); i++)
		if (revival->pipes[i])
			rpc_options_put_numbered(request, RPC_INHERIT_FD, revival->pipes[i],
						 CRIU_FD_STREAMS + i);
	for (unsigned i = 0; i < ARRAY_SIZE(joinables); i++) {
		unsigned fd = CRIU_FD_NAMESPACES + i;

		if (!is_joined(subject, &joinables[i]))
			continue;
		if (joinables[i].key)
			rpc_options_put_numbered(request, RPC_INHERIT_FD, joinables[i].key, fd);
		else
			rpc_options_put_strings(
				request, RPC_JOIN_NS, joinables[i].name,
				arena_printf(subject->arena, "/proc/self/fd/%u", fd));
	}
}

static int describe(struct revival *revival, const struct subject *subject, struct error *err)
{
	const struct checkpoint_options *options = revival->options;
	struct text *out = &revival->request.options;
	struct pairs cgroups = {0};

	revival->request = rpc_options_begin(subject, options, CRIU_RESTORE);
	protobuf_put_number(out, RPC_RST_SIBLING, true);
	protobuf_put_number(out, RPC_EVASIVE_DEVICES, true);
	protobuf_put_string(out, RPC_LSM_MOUNT_CONTEXT, options->lsm_mount_context);

	/* Punching a hole into the shadow's file would copy it. */
	protobuf_put_number(out, RPC_AUTO_DEDUP, options->auto_dedup && !subject->maps.uids.count);

	/* The image may come from a host that had no such module. */
	protobuf_put_string(out, RPC_LSM_PROFILE,
			    subject->hardening->checkpoint ? label_of(subject)
							   : options->lsm_profile);
	describe_mounts(revival, subject);
	describe_descriptors(revival, subject);
	if (rpc_options_ignore_cgroups(subject, options))
		return 0;
	if (hierarchy_memberships(subject->arena, subject->pid, &cgroups, err) < 0 ||
	    cgroup_yard_plan(subject, &revival->yard, err) < 0)
		return -1;
	protobuf_put_string(out, RPC_CGROUP_YARD, revival->yard.path);
	FOR_EACH(cgroup, &cgroups)
		rpc_options_put_strings(&revival->request, RPC_CG_ROOT, cgroup->key, cgroup->value);
	return 0;
}

int revival_prepare(struct revival *revival, const struct mould *mould, struct error *err)
{
	const struct subject *subject = mould->subject;
	struct handing handing = {revival, mould};
	const struct criu_setting setting = {mould->enclosure, prepare_criu, &handing};
	int result;

	if (mount_roles_find(subject, &revival->mounts, err) < 0 ||
	    describe(revival, subject, err) < 0 ||
	    cgroup_entry_open(subject->arena, subject->cgroup, subject->pid, NULL, &handing.entry,
			      err) < 0)
		return -1;
	result = birth_outside(&handing.entry, err) < 0
			 ? -1
			 : criu_start(subject->arena, &setting, &revival->criu, err);
	cgroup_entry_close(&handing.entry);
	return result;
}

int revival_verify(const struct revival *revival, const struct subject *subject, struct error *err)
{
	return mount_roles_verify(subject, &revival->mounts, err);
}

int revival_run(struct revival *revival,
		int (*on_event)(void *context, struct criu_event *event, struct error *err),
		void *context, struct error *err)
{
	revival->request.on_event = on_event;
	revival->request.context = context;
	return criu_ask(&revival->criu, &revival->request, err);
}
