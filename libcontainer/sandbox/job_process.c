/* A job's program starts from the same state whoever calls, and with what common tools need. */
#include <linux/capability.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "sandbox/job_config.h"

#define NOBODY 65534
#define NODE_PRELOAD ".node-stdio.cjs" /* in /dev */

/* The cgroup bounds a job. These are either no limit, or keep it from what the host shares. */
static const struct resource_limit resource_limits[] = {
	{RLIMIT_AS, RLIM_INFINITY, RLIM_INFINITY},
	{RLIMIT_CPU, RLIM_INFINITY, RLIM_INFINITY},
	{RLIMIT_DATA, RLIM_INFINITY, RLIM_INFINITY},
	{RLIMIT_FSIZE, RLIM_INFINITY, RLIM_INFINITY},
	{RLIMIT_NPROC, RLIM_INFINITY, RLIM_INFINITY},
	{RLIMIT_NOFILE, 16384, 16384},
	{RLIMIT_SIGPENDING, 4096, 4096},
	{RLIMIT_MEMLOCK, 8 * MIB, 8 * MIB},
	{RLIMIT_MSGQUEUE, 800 * KIB, 800 * KIB},
	{RLIMIT_NICE, 0, 0},
	{RLIMIT_RTPRIO, 0, 0},
	{RLIMIT_CORE, 1, 1}, /* the kernel then runs not even the host's crash handler */
};

static void add_limit(struct arena *arena, struct process *process, struct resource_limit limit,
		      bool may_raise)
{
	struct rlimit callers;

	if (!may_raise && getrlimit(limit.type, &callers) == 0) {
		limit.hard = MIN(limit.hard, callers.rlim_max);
		limit.soft = MIN(limit.soft, limit.hard);
	}
	*list_add(arena, &process->rlimits) = limit;
}

/* The stack may take all of the memory. It has a limit, since none would shrink threads' stacks. */
static void add_limits(const struct runtime *runtime, uint64_t memory, struct process *process)
{
	const struct resource_limit stack = {
		RLIMIT_STACK, .soft = MAX(MIN(memory ?: GIB, GIB), 8 * MIB), .hard = RLIM_INFINITY};
	bool may_raise = runtime->host.privileged && prctl(PR_CAPBSET_READ, CAP_SYS_RESOURCE) == 1;

	for (size_t i = 0; i < ARRAY_SIZE(resource_limits); i++)
		add_limit(runtime->arena, process, resource_limits[i], may_raise);
	add_limit(runtime->arena, process, stack, may_raise);
}

static void set_variable(struct arena *arena, struct strings *env, const char *assignment)
{
	size_t length = strcspn(assignment, "=") + 1;

	FOR_EACH(known, env) {
		if (strncmp(*known, assignment, length) == 0) {
			*known = assignment;
			return;
		}
	}
	strings_add(arena, env, assignment);
}

/*
 * The sanitizers' search for leaks needs ptrace, and without it fails a correct program at its
 * exit. A caller who asks for the search gets that failure.
 */
static bool must_skip_leak_check(const struct job_description *description)
{
	const struct syscall_policy *syscalls = &description->policy->syscalls;

	FOR_EACH(assignment, &description->env)
		if (strstr(*assignment, "detect_leaks"))
			return false;
	return syscalls->profile && !strings_contain(&syscalls->allow, "ptrace");
}

static bool is_regular_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/*
 * Node writes to a file at once, but queues what a pipe does not take, and process.exit() drops
 * the queue. Where our pipe stands for a file, Node is told to wait. A real file would not do in
 * its place: each "echo >/dev/stderr" would empty it.
 */
static bool needs_node_preload(const struct job_description *description)
{
	return is_regular_file(description->output) || is_regular_file(description->errors);
}

int job_put_node_preload(int root, const struct job_description *description, struct error *err)
{
	static const char script[] =
		"for (const [fd, name] of [[1, 'stdout'], [2, 'stderr']]) try {\n"
		"\tif (require('fs').fstatSync(fd).isFIFO()) "
		"process[name]._handle.setBlocking(true);\n"
		"} catch (inWorkerThread) {}\n";
	AUTO_CLOSE int dev = -1;

	if (!needs_node_preload(description))
		return 0;
	dev = open_resolving(root, "/dev", O_PATH | O_DIRECTORY, 0,
			     RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	if (dev < 0)
		return fail_errno(err, "open the job's /dev");
	if (file_create(dev, NODE_PRELOAD, script, strlen(script), 0444, err) < 0)
		return -1;
	return fchmodat(dev, NODE_PRELOAD, 0444, 0) < 0 ? fail_errno(err, "chmod " NODE_PRELOAD)
							: 0;
}

struct process *job_make_process(const struct runtime *runtime,
				 const struct job_description *description, uint64_t memory_bytes)
{
	struct arena *arena = runtime->arena;
	struct process *process = arena_new(arena, struct process);
	uint32_t id = description->policy->non_root ? NOBODY : 0;

	process->user = (struct user){.uid = id, .gid = id, .umask = {022, true}};
	process->args = description->args;
	process->cwd = description->workdir ? description->workdir : JOB_WORK_DIRECTORY;
	process->no_new_privileges = true;
	process->env = text_split(arena, "PATH=" JOB_SEARCH_PATH " HOME=/tmp LANG=C.UTF-8", " ");
	if (must_skip_leak_check(description))
		strings_add(arena, &process->env, "LSAN_OPTIONS=detect_leaks=0");
	if (needs_node_preload(description))
		strings_add(arena, &process->env, "NODE_OPTIONS=--require=/dev/" NODE_PRELOAD);
	FOR_EACH(assignment, &description->env)
		set_variable(arena, &process->env, *assignment);
	add_limits(runtime, memory_bytes, process);
	return process;
}
