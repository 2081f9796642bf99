/* `checkpoint` and `restore`. */
#include "container/checkpoint.h"

#include "base/number.h"
#include "checkpoint/criu.h"
#include "commands/run.h"

struct options {
	struct checkpoint_options image;
	struct run_options run;
	const char *status_fd;
};

#define AT(member) offsetof(struct options, member)

/* clang-format off */
#define SHARED_FLAGS \
	{"image-path", 0, FLAG_TEXT, AT(image.image_path), "DIR", \
	 "the image (default: ./checkpoint)"}, \
	{"work-path", 0, FLAG_TEXT, AT(image.work_path), "DIR", \
	 "where CRIU's log goes (default: the image)"}, \
	{"tcp-established", 0, FLAG_SWITCH, AT(image.tcp_established), NULL, \
	 "allow open TCP connections"}, \
	{"ext-unix-sk", 0, FLAG_SWITCH, AT(image.ext_unix_sk), NULL, \
	 "allow UNIX sockets that lead out of the container"}, \
	{"shell-job", 0, FLAG_SWITCH, AT(image.shell_job), NULL, \
	 "allow a session or terminal of the caller's"}, \
	{"file-locks", 0, FLAG_SWITCH, AT(image.file_locks), NULL, "allow file locks"}, \
	{"manage-cgroups-mode", 0, FLAG_TEXT, AT(image.cgroups_mode), "soft|full|strict|ignore", \
	 "how CRIU treats cgroups (default: soft)"}, \
	{"empty-ns", 0, FLAG_TEXTS, AT(image.empty_namespaces), "network", \
	 "leave links and addresses to the engine, as is always done"}, \
	{"auto-dedup", 0, FLAG_SWITCH, AT(image.auto_dedup), NULL, \
	 "free an image's pages once they are no longer needed"}, \
	{"lazy-pages", 0, FLAG_SWITCH, AT(image.lazy_pages), NULL, \
	 "move memory only when the restored processes touch it"}
/* clang-format on */

static const struct flag checkpoint_flags[] = {
	SHARED_FLAGS,
	{"leave-running", 0, FLAG_SWITCH, AT(image.leave_running), NULL, "let the container go on"},
	{"pre-dump", 0, FLAG_SWITCH, AT(image.pre_dump), NULL,
	 "save only memory, and let the container go on"},
	{"parent-path", 0, FLAG_TEXT, AT(image.parent_path), "DIR",
	 "save only what changed since this pre-dump (relative to the image)"},
	{"tcp-skip-in-flight", 0, FLAG_SWITCH, AT(image.tcp_skip_in_flight), NULL,
	 "drop TCP connections that are not yet accepted"},
	{"link-remap", 0, FLAG_SWITCH, AT(image.link_remap), NULL,
	 "allow open files whose name was removed, by linking them again"},
	{"page-server", 0, FLAG_TEXT, AT(image.page_server), "ADDRESS:PORT",
	 "send memory there; with --lazy-pages, serve it there"},
	{"status-fd", 0, FLAG_TEXT, AT(status_fd), "FD",
	 "write a NUL to this descriptor once lazy pages are served"},
	{0},
};

static const struct flag restore_flags[] = {
	SHARED_FLAGS,
	{"bundle", 'b', FLAG_TEXT, AT(run.bundle), "DIR",
	 "the bundle (default: the working directory)"},
	{"detach", 'd', FLAG_SWITCH, AT(run.detach), NULL, "return once the container runs"},
	{"console-socket", 0, FLAG_TEXT, AT(run.workload.console_socket), "PATH",
	 "send the terminal's master to this socket"},
	{"pid-file", 0, FLAG_TEXT, AT(run.workload.pid_file), "FILE",
	 "write the process's pid to this file"},
	{"no-subreaper", 0, FLAG_SWITCH, AT(run.no_subreaper), NULL,
	 "do not adopt orphaned processes"},
	{"no-pivot", 0, FLAG_SWITCH, AT(run.no_pivot), NULL,
	 "use chroot, for a root that is a ramdisk"},
	{"lsm-profile", 0, FLAG_TEXT, AT(image.lsm_profile), "TYPE:NAME",
	 "the processes' AppArmor profile or SELinux label"},
	{"lsm-mount-context", 0, FLAG_TEXT, AT(image.lsm_mount_context), "CONTEXT",
	 "the mounts' SELinux label"},
	{0},
};

/* An empty value is none, as in runc. */
static int settle(struct invocation *call, struct checkpoint_options *image, struct error *err)
{
	const char **texts[] = {&image->image_path,	  &image->work_path,	&image->parent_path,
				&image->page_server,	  &image->cgroups_mode, &image->lsm_profile,
				&image->lsm_mount_context};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (text_equal(*texts[i], ""))
			*texts[i] = NULL;
	image->image_path = invocation_path(call, image->image_path ?: "checkpoint", err);
	if (!image->image_path)
		return -1;
	image->work_path = invocation_path(call, image->work_path ?: image->image_path, err);
	return image->work_path ? 0 : -1;
}

static int checkpoint(struct invocation *call, struct error *err)
{
	struct options *options = call->options;
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	int64_t number = -1;
	int status_fd;

	if (options->status_fd &&
	    (!parse_i64(options->status_fd, &number) || number < -1 || number > INT32_MAX))
		return fail(err, "invalid --status-fd argument \"%s\"", options->status_fd);
	status_fd = (int)number;
	if (status_fd >= 0 && options->image.lazy_pages)
		options->image.status_fd = &status_fd;
	if (settle(call, &options->image, err) < 0 ||
	    invocation_container(call, CONTAINER_CHANGE, &container, err) < 0)
		return -1;
	return container_checkpoint(&container, &options->image, err);
}

static int restore(struct invocation *call, struct error *err)
{
	struct options *options = call->options;

	if (settle(call, &options->image, err) < 0)
		return -1;
	return run_bundle(call, &options->run, &options->image, err);
}

/* Podman takes the success of `checkpoint --help` for support. */
static int find_criu(struct arena *arena, struct error *err)
{
	return criu_find(arena, err) ? 0 : -1;
}

const struct command checkpoint_command = {
	.name = "checkpoint",
	.arguments = "ID",
	.summary = "save a container's processes as an image, and delete it",
	.flags = checkpoint_flags,
	.options_size = sizeof(struct options),
	.least_args = 1,
	.most_args = 1,
	.check_support = find_criu,
	.run = checkpoint,
};

const struct command restore_command = {
	.name = "restore",
	.arguments = "ID",
	.summary = "create a container from an image of `checkpoint`, and let it go on",
	.flags = restore_flags,
	.options_size = sizeof(struct options),
	.least_args = 1,
	.most_args = 1,
	.check_support = find_criu,
	.run = restore,
};
