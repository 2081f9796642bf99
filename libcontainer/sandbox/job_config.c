/* From a job's description to a spec and a policy, which then take the runtime's one way. */
#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "base/number.h"
#include "sandbox/host_view.h"
#include "sandbox/job_state.h"

#define NOBODY 65534
#define DEFAULT_OUTPUT_BYTES (16 * MIB)
#define DEFAULT_SCRATCH_BYTES (50 * MIB) /* under a policy that has none */

static uint64_t first_set(uint64_t preferred, uint64_t fallback)
{
	return preferred ? preferred : fallback;
}

static uint64_t amount_in_bytes(struct memory_amount amount)
{
	struct sysinfo host;

	if (amount.bytes || !amount.percent || sysinfo(&host) < 0)
		return amount.bytes;
	return (uint64_t)host.totalram * host.mem_unit / 100 * amount.percent;
}

struct job_limits job_default_limits(const struct policy *policy)
{
	return (struct job_limits){
		.wall_ms = policy->deadline_ms,
		.memory_bytes = first_set(amount_in_bytes(policy->memory.fallback),
					  amount_in_bytes(policy->memory.max)),
		.millicpus = first_set(policy->millicpus.fallback, policy->millicpus.max),
		.pids = first_set(policy->pids.fallback, policy->pids.max),
		.scratch_bytes = first_set(policy->scratch.bytes, DEFAULT_SCRATCH_BYTES),
		.output_bytes = DEFAULT_OUTPUT_BYTES,
	};
}

static void adapt_policy(struct arena *arena, const struct job_limits *limits,
			 struct policy *policy)
{
	const struct memory_amount memory = {.bytes = limits->memory_bytes};

	if (limits->memory_bytes)
		policy->memory.fallback = policy->memory.max = memory;
	if (limits->millicpus)
		policy->millicpus = (struct ceiling){limits->millicpus, limits->millicpus};
	if (limits->pids)
		policy->pids = (struct ceiling){limits->pids, limits->pids};
	policy->deadline_ms = first_set(limits->wall_ms, policy->deadline_ms);

	/* Nobody connects a job's network namespace, so there is nothing to filter. */
	policy->traffic = (struct traffic_policy){0};

	/* Whatever the policy, no job writes to a root that the next one gets. */
	if (policy->rootfs == ROOTFS_AS_CONFIGURED)
		policy->rootfs = ROOTFS_READ_ONLY;
	policy->scratch.bytes = first_set(limits->scratch_bytes,
					  first_set(policy->scratch.bytes, DEFAULT_SCRATCH_BYTES));
	policy->scratch.paths = text_split(arena, "/tmp " JOB_WORK_DIRECTORY, " ");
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

/* The kernel takes a core limit of 1 to mean that not even the host's crash handler is run. */
static struct resource_limit no_core_dumps(void)
{
	struct rlimit own = {0};
	uint64_t limit = getrlimit(RLIMIT_CORE, &own) == 0 && own.rlim_max > 0;

	return (struct resource_limit){RLIMIT_CORE, limit, limit};
}

static struct process *make_process(struct arena *arena, const struct job_description *description)
{
	struct process *process = arena_new(arena, struct process);
	uint32_t id = description->policy->non_root ? NOBODY : 0;

	process->user = (struct user){.uid = id, .gid = id, .umask = {022, true}};
	process->args = description->args;
	process->cwd = description->workdir ? description->workdir : JOB_WORK_DIRECTORY;
	process->no_new_privileges = true;
	process->env =
		text_split(arena,
			   "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "
			   "HOME=/tmp LANG=C.UTF-8",
			   " ");
	FOR_EACH(assignment, &description->env)
		set_variable(arena, &process->env, *assignment);
	*list_add(arena, &process->rlimits) = no_core_dumps();
	return process;
}

static void add_namespaces(struct arena *arena, const struct host *host, struct spec *spec)
{
	static const int types[] = {CLONE_NEWNS,  CLONE_NEWPID, CLONE_NEWNET,
				    CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP};
	struct platform *platform = &spec->platform;
	const struct user *user = &spec->process->user;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		list_add(arena, &platform->namespaces)->type = types[i];
	if (host->privileged)
		return;
	list_add(arena, &platform->namespaces)->type = CLONE_NEWUSER;
	*list_add(arena, &platform->uid_mappings) = (struct id_mapping){user->uid, host->uid, 1};
	*list_add(arena, &platform->gid_mappings) = (struct id_mapping){user->gid, host->gid, 1};
}

static struct mount *add_mount(struct arena *arena, struct spec *spec, const char *type,
			       const char *source, const char *destination, const char *options)
{
	struct mount *mount = list_add(arena, &spec->mounts);

	*mount = (struct mount){.destination = destination,
				.type = type,
				.source = source,
				.options = text_split(arena, options, ",")};
	return mount;
}

static void add_kernel_mounts(struct arena *arena, struct spec *spec, uint64_t scratch_bytes)
{
	add_mount(arena, spec, "proc", "proc", "/proc", "ro,nosuid,nodev,noexec");
	add_mount(arena, spec, "tmpfs", "tmpfs", "/dev", "nosuid,noexec,mode=755,size=64k");
	add_mount(arena, spec, "tmpfs", "shm", "/dev/shm",
		  arena_printf(arena, "nosuid,nodev,noexec,mode=1777,size=%ju",
			       (uintmax_t)scratch_bytes));
}

static struct mount *add_bind(struct arena *arena, struct spec *spec, const struct job_bind *bind)
{
	return add_mount(arena, spec, "bind", bind->source, bind->destination,
			 bind->writable ? "rbind,rprivate,rnosuid,rnodev"
					: "rbind,rprivate,rnosuid,rnodev,rro");
}

static bool is_open_to_all(const struct job_bind *bind, mode_t mode)
{
	mode_t needed = S_IROTH | (bind->writable ? S_IWOTH : 0) | (S_ISDIR(mode) ? S_IXOTH : 0);

	return (mode & needed) == needed;
}

/* Without root, the job is the caller already. */
static int add_callers_bind(struct runtime *runtime, struct spec *spec, const struct job_bind *bind,
			    struct error *err)
{
	struct arena *arena = runtime->arena;
	const struct user *user = &spec->process->user;
	struct mount *mount = add_bind(arena, spec, bind);
	struct stat status;

	if (stat(bind->source, &status) < 0)
		return fail_errno(err, "bind \"%s\"", bind->source);
	if (!runtime->host.privileged || is_open_to_all(bind, status.st_mode))
		return 0;
	strings_add(arena, &mount->options, "idmap");
	*list_add(arena, &mount->uid_mappings) = (struct id_mapping){status.st_uid, user->uid, 1};
	*list_add(arena, &mount->gid_mappings) = (struct id_mapping){status.st_gid, user->gid, 1};
	return 0;
}

static int add_host_view(struct runtime *runtime, struct spec *spec, struct error *err)
{
	struct host_view view;

	if (host_view_prepare(runtime->arena, &runtime->host, &view, err) < 0)
		return -1;
	spec->root.path = view.skeleton;
	FOR_EACH(path, &view.binds)
		add_bind(runtime->arena, spec, &(struct job_bind){*path, *path});
	return 0;
}

int job_configure(struct runtime *runtime, const struct job_description *description,
		  struct spec *spec, struct policy *policy, struct error *err)
{
	struct arena *arena = runtime->arena;

	*policy = *description->policy;
	adapt_policy(arena, &description->limits, policy);
	*spec = (struct spec){
		.version = OCI_VERSION,
		.process = make_process(arena, description),
		.root.path = description->rootfs,
		.hostname = "sandbox",
	};
	add_namespaces(arena, &runtime->host, spec);
	add_kernel_mounts(arena, spec, policy->scratch.bytes);
	if (!description->rootfs && add_host_view(runtime, spec, err) < 0)
		return -1;
	FOR_EACH(bind, &description->binds)
		if (add_callers_bind(runtime, spec, bind, err) < 0)
			return -1;
	return spec_settle(arena, "/", spec, err);
}
