#include "image/tool_child.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"
#include "base/process.h"
#include "image/hostile.h"
#include "rootfs/mountfd.h"

#define TOOL_PROGRAM "/tool"
#define MOST_MEMORY (4 * GIB)

#define WRITABLE (MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define READ_ONLY (MS_RDONLY | MS_NOSUID | MS_NODEV)

/* Each is shown where the host has it. */
static const struct named_value host_paths[] = {
	{"/usr", READ_ONLY},
	{"/bin", READ_ONLY},
	{"/lib", READ_ONLY},
	{"/lib64", READ_ONLY},
	{"/etc", READ_ONLY},
	{"/var/lib/ca-certificates", READ_ONLY},
	{"/dev/null", MS_NOSUID},
	{"/dev/urandom", MS_NOSUID},
	{0},
};

int tool_child_plan(struct tool_child *child, struct error *err)
{
	static const struct syscall_policy syscalls = {"strict", .allow_set_id = true};
	static const struct spec spec;
	const struct host *host = child->tool->host;
	struct process *process = arena_new(host->arena, struct process);
	struct strings granted = text_split(
		host->arena, "CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_SETFCAP", " ");

	process->no_new_privileges = true;
	process->capabilities = arena_new(host->arena, struct capabilities);
	*process->capabilities = (struct capabilities){
		.bounding = granted, .effective = granted, .permitted = granted};
	child->confinement = confine_plan(host->arena, host,
					  &(struct confine_request){.id = "image",
								    .spec = &spec,
								    .process = process,
								    .syscalls = &syscalls,
								    .user_namespace = true},
					  err);
	return child->confinement ? confine_provide(child->confinement, err) : -1;
}

/* With `users`, the tool's ids stand for those on disk. The error for no source is ENOENT. */
static int show(int root, const char *source, const char *path, unsigned long flags, int users,
		struct error *err)
{
	AUTO_CLOSE int fd = open(source, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int tree = fd < 0 ? -1 : mountfd_clone(fd, users < 0 ? REACH_ALL : REACH_TOP);
	AUTO_CLOSE int point = -1;
	struct stat status;

	if (tree < 0 || fstat(tree, &status) < 0 ||
	    mountfd_set_flags(tree, REACH_ALL, (struct mount_flags){.set = flags}) < 0)
		return fail_errno(err, "bind %s", source);
	if (users >= 0 && mountfd_idmap(tree, REACH_TOP, users) < 0)
		return fail_errno(err, "idmap %s", source);
	point = inroot_make(root, path, S_ISDIR(status.st_mode) ? S_IFDIR | 0755 : S_IFREG | 0644);
	if (point < 0 || mountfd_attach(tree, point) < 0)
		return fail_errno(err, "bind %s", source);
	return 0;
}

static int put_files(const struct tool *tool, int root, struct error *err)
{
	FOR_EACH(file, &tool->files) {
		AUTO_CLOSE int dir = inroot_make(root, path_parent(tool->host->arena, file->path),
						 S_IFDIR | 0755);

		if (dir < 0)
			return fail_errno(err, "make the directory of %s", file->path);
		if (file_create(dir, path_name(file->path), file->contents.data,
				file->contents.length, file->mode, err) < 0)
			return -1;
	}
	return 0;
}

static int fill_root(const struct tool *tool, int root, struct error *err)
{
	const struct filesystem procfs = {"proc", "proc", .flags = READ_ONLY | MS_NOEXEC};
	AUTO_CLOSE int proc = mountfd_make(&procfs, err);
	AUTO_CLOSE int point = inroot_make(root, "/proc", S_IFDIR | 0755);

	if (proc < 0 || put_files(tool, root, err) < 0)
		return -1;
	if (point < 0 || mountfd_attach(proc, point) < 0)
		return fail_errno(err, "mount /proc");
	for (const struct named_value *row = host_paths; row->name; row++)
		if (show(root, row->name, row->name, (unsigned)row->value, -1, err) < 0 &&
		    err->code != ENOENT)
			return -1;
	if (show(root, tool->program, TOOL_PROGRAM, READ_ONLY, -1, err) < 0 ||
	    (tool->input && show(root, tool->input, TOOL_INPUT, READ_ONLY, tool->users, err) < 0))
		return -1;
	return show(root, tool->output, TOOL_OUTPUT, WRITABLE, tool->users, err);
}

/* The new root is built on /sys, where nothing lies that is shown in it. */
static int enter_root(const struct tool *tool, struct error *err)
{
	const struct filesystem tmpfs = {"tmpfs", "tmpfs",
					 text_split(tool->host->arena, "mode=755", " ")};
	AUTO_CLOSE int point = open("/sys", O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int root = -1;

	if (point < 0 || mount(NULL, "/", NULL, MS_PRIVATE | MS_REC, NULL) < 0)
		return fail_errno(err, "make the mounts private");
	root = mountfd_make(&tmpfs, err);
	if (root < 0)
		return -1;
	if (mountfd_attach(root, point) < 0)
		return fail_errno(err, "mount a root");
	if (fill_root(tool, root, err) < 0)
		return -1;
	if (mountfd_set_flags(root, REACH_TOP, (struct mount_flags){.set = READ_ONLY}) < 0 ||
	    fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return fail_errno(err, "change the root");
	return 0;
}

static int lower_limit(int resource, uint64_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -1;
	limit.rlim_max = limit.rlim_cur = limit.rlim_cur < most ? limit.rlim_cur : most;
	return setrlimit(resource, &limit);
}

static int leave_caller(const struct tool_child *child, struct error *err)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0 || setsid() < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(child->output, STDOUT_FILENO) < 0 || dup2(child->errors, STDERR_FILENO) < 0 ||
	    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
		return fail_errno(err, "set up the standard streams");
	if (lower_limit(RLIMIT_DATA, MOST_MEMORY) < 0 || lower_limit(RLIMIT_CORE, 0) < 0)
		return fail_errno(err, "set the limits");
	if (child->tool->users >= 0 && setns(child->tool->users, CLONE_NEWUSER) < 0)
		return fail_errno(err, "enter the user namespace");
	return process_reset_signals(err);
}

int tool_child_run(const struct tool_child *child, struct error *err)
{
	const struct tool *tool = child->tool;
	struct strings env = strings_copy(tool->host->arena, &tool->env);
	struct filter_listeners none;

	strings_add(tool->host->arena, &env, "PATH=" TOOL_HOME "/bin:/usr/bin:/bin");
	strings_add(tool->host->arena, &env, "HOME=" TOOL_HOME);
	umask(022);
	if (enter_root(tool, err) < 0 || leave_caller(child, err) < 0 ||
	    confine_limit(child->confinement, err) < 0 ||
	    confine_credentials(child->confinement, err) < 0 ||
	    child_follow_parent(child->parent, err) < 0 ||
	    confine_filter(child->confinement, &none, err) < 0)
		return -1;
	execve(TOOL_PROGRAM, (char *const *)tool->args.items, (char *const *)env.items);
	return fail_errno(err, "run %s", tool->program);
}
