/* A job before and after it runs. */
#include <inttypes.h>
#include <sys/random.h>

#include "base/fd.h"
#include "base/log.h"
#include "proxy/proxy.h"
#include "sandbox/job_config.h"
#include "sandbox/job_state.h"

int job_runtime_init(struct runtime *runtime, bool keep_root, struct error *err)
{
	const char *shared = host_shared_directory(&runtime->host);
	struct error leftover;

	if (!keep_root && !shared)
		return fail(err, "XDG_RUNTIME_DIR must name a directory for the state of jobs");
	if (!keep_root)
		runtime->root = arena_printf(runtime->arena, "%s/jobs", shared);

	/* One job that cannot be removed must not stop all that follow. */
	if (container_sweep(runtime, &leftover) < 0)
		log_warning("clear away an earlier job: %s", leftover.text);
	return 0;
}

static int start_proxy(struct job *job, const struct host_access *access, struct error *err)
{
	struct container *container = &job->container;
	AUTO_CLOSE int network = fd_take(&container->init.network);
	const struct proxy_request request = {
		.host = &container->runtime->host,
		.cgroup = &container->summary.cgroup,
		.dir = container->dir,
		.path = container_path(container),
		.init = container->init.pidfd,
		.network = network,
		.access = *access,
		.ports = job->ports,
	};

	if (network < 0)
		return 0;
	job->proxy = proxy_start(&request, err);
	job->execution.ledger_dir = container->dir;
	return job->proxy < 0 ? -1 : 0;
}

static int create_container(struct runtime *runtime, const struct job_description *description,
			    bool has_proxy, struct job *job, struct error *err)
{
	struct container_request request = {
		.bundle = "/",
		.spec = arena_new(job->arena, struct spec),
		.policy = arena_new(job->arena, struct policy),
		.workload = {.stdio = job->execution.streams.for_job,
			     .dies_with_caller = true,
			     .report_root = true,
			     .has_proxy = has_proxy,
			     .report_denials = true,
			     .fails_as_program = true,
			     .under_reaper = true},
		.audit = &job->audit,
		.started_by_caller = true,
		.transient = true,
	};
	uint64_t number;

	if (getrandom(&number, sizeof(number), GRND_INSECURE) != sizeof(number))
		return fail_errno(err, "choose the job's id");
	request.id = arena_printf(job->arena, "sandbox-%016" PRIx64, number);
	if (job_configure(runtime, description, request.spec, request.policy, err) < 0 ||
	    execution_share_count(&job->execution, request.policy->kernel.isolation, err) < 0)
		return -1;
	request.workload.count = job->execution.count;
	return container_create(runtime, &request, &job->container, err);
}

static struct job *new_job(struct arena *arena, const struct job_description *description)
{
	struct job *job = arena_new(arena, struct job);

	*job = (struct job){
		.execution = {.arena = arena,
			      .ways = &job_ways,
			      .container = &job->container,
			      .program = &job->container.init,
			      .cgroup = &job->container.summary.cgroup,
			      .limits = job_default_limits(description->policy),
			      .keeper_has_deadline = true,
			      .scratch = -1,
			      .ledger_dir = -1},
		.arena = arena,
		.container = CONTAINER_NONE,
		.proxy = -1,
		.scratch = {-1, -1},
	};
	job_limits_replace(&job->execution.limits, &description->limits);
	FOR_EACH(port, &description->ports)
		*list_add(arena, &job->ports) = *port;
	return job;
}

struct job *job_prepare(struct runtime *runtime, const struct job_description *description,
			struct error *err)
{
	const int outside[] = {description->input, description->output, description->errors};
	const struct host_access access = job_host_access(runtime->arena, description);
	struct job *job = new_job(runtime->arena, description);
	struct streams *streams = &job->execution.streams;
	struct error later;

	if (streams_open(job->arena, outside, job->execution.limits.memory_bytes, streams, err) <
		    0 ||
	    create_container(runtime, description, proxy_is_needed(&access, &job->ports), job,
			     err) < 0) {
		streams_close(streams);
		execution_drop_count(&job->execution);
		return NULL;
	}
	streams_release_ends(streams);
	if (container_blueprint(&job->container, err) &&
	    job_open_scratch(job, description, err) == 0 && ports_listen(&job->ports, err) == 0 &&
	    start_proxy(job, &access, err) == 0)
		return job;
	if (job_destroy(job, &later) < 0)
		log_warning("%s", later.text);
	return NULL;
}

const struct published_ports *job_ports(const struct job *job)
{
	return &job->ports;
}

const struct job_limits *job_limits(const struct job *job)
{
	return &job->execution.limits;
}

static struct optional_i64 limit_of(uint64_t value)
{
	return (struct optional_i64){(int64_t)value, true};
}

/* Also changes the blueprint in memory, from which the audit log takes the limits. */
static int update_cgroup(struct job *job, const struct job_limits *limits, struct error *err)
{
	enum { PERIOD_US = 100000 };
	struct resources *known = &job->container.blueprint->spec.platform.resources;
	struct resources update = {0};
	bool any = false;

	if (limits->memory_bytes != job->execution.limits.memory_bytes) {
		update.memory.limit = known->memory.limit = limit_of(limits->memory_bytes);
		if (known->memory.swap.set)
			update.memory.swap = known->memory.swap = update.memory.limit;
		any = true;
	}
	if (limits->millicpus != job->execution.limits.millicpus) {
		update.cpu.period = known->cpu.period = (struct optional_u64){PERIOD_US, true};
		update.cpu.quota = known->cpu.quota =
			limit_of(limits->millicpus * PERIOD_US / MILLICPUS_PER_CPU);
		any = true;
	}
	if (limits->pids != job->execution.limits.pids) {
		update.pids.limit = known->pids.limit = limit_of(limits->pids);
		any = true;
	}
	return any ? container_update(&job->container, &update, err) : 0;
}

int job_tighten(struct job *job, const struct job_limits *limits, struct error *err)
{
	struct job_limits lower = job->execution.limits;
	const char *raised = job_limits_replace(&lower, limits);

	if (raised)
		return fail_code(err, EPERM, "the %s limit is above the policy's", raised);
	if (lower.scratch_bytes != job->execution.limits.scratch_bytes)
		return fail_code(err, ENOTSUP, "a prepared job's scratch space cannot change");
	if (update_cgroup(job, &lower, err) < 0)
		return -1;
	job->execution.limits = lower;
	job->container.blueprint->hardening.deadline_ms = lower.wall_ms;
	return 0;
}

int job_destroy(struct job *job, struct error *err)
{
	int result;

	streams_close(&job->execution.streams);
	execution_drop_count(&job->execution);
	if (job->proxy >= 0 && job->container.wait_status.set)
		proxy_await_end(job->proxy);
	proxy_stop(&job->proxy);
	ports_close(&job->ports);
	for (int i = 0; i < SCRATCH_PLACES; i++)
		fd_close(&job->scratch[i]);
	result = container_delete(&job->container, true, err);
	container_close(&job->container);
	return result;
}
