#include "gvisor/adapt.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/path.h"
#include "confine/apparmor.h"
#include "gvisor/stage.h"
#include "spec/mount_options.h"

#define SETTING "kernel.isolation"

struct review {
	struct arena *arena;
	const char *policy;
	struct spec *spec;
	struct changes *changes;
};

static void note(const struct review *review, const char *text)
{
	*list_add(review->arena, review->changes) = (struct change){SETTING, text};
}

static PRINTF_LIKE(2) void refuse(const struct review *review, const char *format, ...)
{
	char what[512];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	*list_add(review->arena, review->changes) = (struct change){
		.setting = SETTING,
		.text = arena_printf(review->arena,
				     "policy \"%.200s\" refuses %s under gVisor; do without it, or "
				     "use a policy with \"host\" as " SETTING,
				     review->policy, what),
		.refused = true,
	};
}

/* gVisor's pids and System V objects are its own, so no other container could see them. */
static void review_namespaces(const struct review *review, const struct hardening *hardening)
{
	const struct namespace_entry *pids = spec_namespace(review->spec, CLONE_NEWPID);
	const struct namespace_entry *ipc = spec_namespace(review->spec, CLONE_NEWIPC);
	const struct namespace_entry *mounts = spec_namespace(review->spec, CLONE_NEWNS);

	if (!hardening->remap)
		refuse(review, "to run without the remap (rootless, in a user namespace of the "
			       "config's, or with \"remap\" off)");
	if (!pids || pids->path)
		refuse(review, "to share a pid namespace");
	if (!mounts || mounts->path)
		refuse(review, "to share a mount namespace");
	if (!ipc)
		refuse(review, "to share the host's ipc namespace");
	else if (ipc->path)
		note(review,
		     "System V IPC and message queues are not shared with other containers, "
		     "though /dev/shm is");
	FOR_EACH(sysctl, &review->spec->platform.sysctl)
		if (sysctl_namespace(sysctl->key) != CLONE_NEWNET)
			refuse(review, "the sysctl %.100s", sysctl->key);
}

/* Each would act on the host's kernel, where the workload is not. */
static void review_fields(const struct review *review)
{
	const struct spec *spec = review->spec;
	const struct platform *platform = &spec->platform;
	const struct {
		bool is_set;
		const char *name;
	} fields[] = {
		{spec->hooks.of[HOOK_CREATE_CONTAINER].count, "a createContainer hook"},
		{spec->hooks.of[HOOK_START_CONTAINER].count, "a startContainer hook"},
		{spec->domainname && *spec->domainname, "a domainname"},
		{platform->time_offsets.count, "linux.timeOffsets"},
		{platform->personality, "linux.personality"},
		{platform->seccomp && filter_profile_notifies(platform->seccomp),
		 "a seccomp listener"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].is_set)
			refuse(review, "%s", fields[i].name);
	FOR_EACH(device, &platform->devices)
		if (!stage_guest_provides(device->path))
			refuse(review, "the device %.200s", device->path);
}

/* The gofer serves files and directories. gVisor makes its own /proc, /sys and devices. */
static void review_mount(const struct review *review, const struct mount *mount)
{
	const struct mount_options options = mount_options_parse(review->arena, mount);
	const char *place = mount->destination;
	bool holds_files = options.bind || text_equal(mount->type, "tmpfs") ||
			   text_equal(mount->type, "overlay");
	struct stat source;

	if (options.flags.set & MS_REMOUNT)
		return;
	if (stage_guest_provides(place) ? options.bind && !stage_may_bind_over(place)
					: !holds_files)
		refuse(review, "a mount of %.200s on %.200s",
		       options.bind ? mount->source : mount->type, place);
	else if (options.bind && !stage_guest_provides(place) &&
		 stat(mount->source, &source) == 0 && !S_ISDIR(source.st_mode) &&
		 !S_ISREG(source.st_mode))
		refuse(review, "to bind %.200s, which is a socket, pipe or device", mount->source);
}

static bool has_mount(const struct spec *spec, const char *destination)
{
	FOR_EACH(mount, &spec->mounts)
		if (text_equal(mount->destination, destination))
			return true;
	return false;
}

static struct mount file_system(struct arena *arena, const char *type, const char *destination,
				const char *options)
{
	return (struct mount){.destination = destination,
			      .type = type,
			      .source = type,
			      .options = text_split(arena, options, ",")};
}

/*
 * The container's /proc is runsc's alone, which writes id maps there. It and the stage come last,
 * so that no link of the image's can lead another mount onto them.
 */
static void add_mounts(struct arena *arena, struct spec *spec)
{
	struct mounts mounts = {0};

	if (!has_mount(spec, "/dev"))
		*list_add(arena, &mounts) =
			file_system(arena, "tmpfs", "/dev", "nosuid,mode=755,size=64k");
	FOR_EACH(mount, &spec->mounts)
		if (!text_equal(mount->destination, "/proc"))
			*list_add(arena, &mounts) = *mount;
	*list_add(arena, &mounts) = file_system(arena, "proc", "/proc", "nosuid,nodev,noexec");
	*list_add(arena, &mounts) =
		file_system(arena, "tmpfs", STAGE, "nosuid,nodev,mode=755,size=16m");
	spec->mounts = mounts;
}

/* The host sees gVisor's system calls and not the workload's, so no profile can judge those. */
static void choose_apparmor(const struct review *review, struct process *process)
{
	const char *profile = process->apparmor_profile;

	if (!profile || text_equal(profile, "unconfined") || !apparmor_enabled())
		return;
	if (!text_equal(profile, APPARMOR_DEFAULT_PROFILE)) {
		refuse(review, "the AppArmor profile %.100s", profile);
		return;
	}
	process->apparmor_profile = APPARMOR_GVISOR_PROFILE;
	note(review, "gVisor runs under the AppArmor profile " APPARMOR_GVISOR_PROFILE
		     ", in place of " APPARMOR_DEFAULT_PROFILE);
}

/* A process can have one seccomp listener, and gVisor needs it. So the keeper is asked nothing. */
static void forgo_listener(const struct review *review, struct syscall_policy *syscalls)
{
	if (syscalls->learn)
		refuse(review, "to learn a workload's system calls");
	if (syscalls->judge_set_id) {
		syscalls->allow_set_id = false;
		note(review, "set-uid and set-gid modes are refused on every file, since the "
			     "host's users can reach some");
	}
	syscalls->judge_set_id = syscalls->count_denials = false;
}

void adapt_config(struct arena *arena, const char *policy, struct spec *spec,
		  struct hardening *hardening, struct changes *changes)
{
	const struct review review = {arena, policy, spec, changes};

	note(&review, "gVisor's kernel runs the workload, and itself runs in the container under "
		      "the filter \"runsc\"");
	review_namespaces(&review, hardening);
	review_fields(&review);
	FOR_EACH(mount, &spec->mounts)
		review_mount(&review, mount);
	if (spec->process)
		choose_apparmor(&review, spec->process);
	if (spec->process && !spec->process->no_new_privileges)
		note(&review, "no set-uid file, such as sudo, raises a privilege under gVisor");
	forgo_listener(&review, &hardening->syscalls);
	add_mounts(arena, spec);

	/* runsc makes namespaces of its own. The workload's would be gVisor's, not the host's. */
	hardening->forbid_namespaces = false;
}
