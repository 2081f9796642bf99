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
#include "ids/maps.h"
#include "proxy/environment.h"
#include "sandbox/job_config.h"
#include "sandbox/skeleton.h"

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

/* The stack has a limit, since none would shrink threads' stacks. */
static void add_limits(const struct runtime *runtime, uint64_t stack_bytes, struct process *process)
{
	const struct resource_limit stack = {RLIMIT_STACK,
					     .soft = MAX(MIN(stack_bytes ?: GIB, GIB), 8 * MIB),
					     .hard = RLIM_INFINITY};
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
bool job_needs_node_preload(const struct job_description *description)
{
	return is_regular_file(description->output) || is_regular_file(description->errors);
}

static const char node_preload[] =
	"for (const [fd, name] of [[1, 'stdout'], [2, 'stderr']]) try {\n"
	"\tif (require('fs').fstatSync(fd).isFIFO()) "
	"process[name]._handle.setBlocking(true);\n"
	"} catch (inWorkerThread) {}\n";

int job_provide_node_preload(const struct runtime *runtime, struct job_bind *bind,
			     struct error *err)
{
	struct node file = {NODE_PRELOAD, S_IFREG | 0444, node_preload};
	const char *home =
		skeleton_provide(runtime->arena, &runtime->host, &(struct nodes){&file, 1}, err);

	if (!home)
		return -1;
	*bind = (struct job_bind){arena_printf(runtime->arena, "%s/" NODE_PRELOAD, home),
				  "/dev/" NODE_PRELOAD, .as_stranger = true};
	return 0;
}

int job_put_node_preload(int root, struct error *err)
{
	AUTO_CLOSE int dev = -1;

	dev = open_resolving(root, "/dev", O_PATH | O_DIRECTORY, 0,
			     RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	if (dev < 0)
		return fail_errno(err, "open the job's /dev");
	if (file_create(dev, NODE_PRELOAD, node_preload, strlen(node_preload), 0444, err) < 0)
		return err->code == EEXIST ? 0 : -1;
	return fchmodat(dev, NODE_PRELOAD, 0444, 0) < 0 ? fail_errno(err, "chmod " NODE_PRELOAD)
							: 0;
}

/* Docker's, less those that no policy of ours lets a workload use. */
static struct capabilities *usual_capabilities(struct arena *arena, bool is_root)
{
	struct capabilities *sets = arena_new(arena, struct capabilities);

	sets->bounding =
		text_split(arena,
			   "CAP_AUDIT_WRITE CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID "
			   "CAP_KILL CAP_NET_BIND_SERVICE CAP_NET_RAW CAP_SETFCAP CAP_SETGID "
			   "CAP_SETPCAP CAP_SETUID CAP_SYS_CHROOT",
			   " ");
	if (is_root)
		sets->effective = sets->permitted = sets->bounding;
	return sets;
}

struct account job_account(const struct job_description *description)
{
	const struct image *image = description->image;

	if (description->policy->non_root && (!image || !image->account.uid))
		return (struct account){.uid = NOBODY, .gid = NOBODY};
	return image ? image->account : (struct account){0};
}

struct owner job_owner(const struct blueprint *blueprint)
{
	const struct user *user = &blueprint->spec.process->user;

	return id_maps_apply(&(struct id_maps){blueprint->uid_mappings, blueprint->gid_mappings},
			     (struct owner){user->uid, user->gid});
}

struct host_access job_host_access(struct arena *arena, const struct job_description *description)
{
	struct host_access access = {0};

	FOR_EACH(rule, &description->policy->traffic.hosts)
		*list_add(arena, &access.trusted) = *rule;
	FOR_EACH(rule, &description->hosts)
		*list_add(arena, &access.trusted) = *rule;
	access.allowed = description->client_hosts ? *description->client_hosts : access.trusted;
	return access;
}

/* Each source overrides those before it. */
static struct strings make_environment(struct arena *arena,
				       const struct job_description *description,
				       const struct job_role *role)
{
	struct strings env =
		text_split(arena, "PATH=" JOB_SEARCH_PATH " HOME=/tmp LANG=C.UTF-8", " ");
	const struct host_access access = job_host_access(arena, description);
	const char *home = role->account.home;

	/* As in the passwd file that a workspace has without an image. */
	if (!home && role->lasts && !description->image && role->account.uid == 0)
		home = "/root";
	if (home && !text_equal(home, "/") && description->policy->rootfs == ROOTFS_EPHEMERAL)
		set_variable(arena, &env, arena_printf(arena, "HOME=%s", home));
	if (must_skip_leak_check(description))
		strings_add(arena, &env, "LSAN_OPTIONS=detect_leaks=0");
	if (job_needs_node_preload(description))
		strings_add(arena, &env, "NODE_OPTIONS=--require=/dev/" NODE_PRELOAD);
	if (description->image)
		FOR_EACH(assignment, &description->image->env)
			set_variable(arena, &env, *assignment);
	proxy_environment(arena, &access.allowed, &env);
	FOR_EACH(assignment, &description->env)
		set_variable(arena, &env, *assignment);
	return env;
}

struct process *job_make_process(const struct runtime *runtime,
				 const struct job_description *description,
				 const struct job_role *role)
{
	struct arena *arena = runtime->arena;
	const struct policy *policy = description->policy;
	const struct account *account = &role->account;
	struct process *process = arena_new(arena, struct process);
	const char *images_workdir = description->image ? description->image->workdir : NULL;

	/* Root has its powers where it is meant to install things, and is remapped. */
	bool is_empowered =
		!policy->non_root && (role->lasts || (policy->remap && !policy->no_new_privs));

	process->user = (struct user){account->uid, account->gid, .umask = {022, true}};
	if (runtime->host.privileged)
		FOR_EACH(group, &account->groups)
			*list_add(arena, &process->user.additional_gids) = *group;
	process->args = description->args;
	process->cwd = description->workdir ?: images_workdir ?: JOB_WORK_DIRECTORY;
	process->no_new_privileges = policy->no_new_privs || !is_empowered;
	if (is_empowered)
		process->capabilities = usual_capabilities(arena, account->uid == 0);
	process->env = make_environment(arena, description, role);
	add_limits(runtime, role->stack_bytes, process);
	return process;
}
