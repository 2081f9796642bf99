/* A job before and after it runs. */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/number.h"
#include "sandbox/job_state.h"

#define LIMIT(member, name)                                                                        \
	{                                                                                          \
		name, offsetof(struct job_limits, member)                                          \
	}

static const struct {
	const char *name;
	size_t offset;
} limit_members[] = {
	LIMIT(wall_ms, "time"),	       LIMIT(cpu_ms, "CPU time"), LIMIT(memory_bytes, "memory"),
	LIMIT(millicpus, "CPU"),       LIMIT(pids, "process"),	  LIMIT(scratch_bytes, "scratch"),
	LIMIT(output_bytes, "output"),
};

/* Takes over each of `changes` that is not 0. Returns the name of one that rose, or NULL. */
static const char *replace_limits(struct job_limits *limits, const struct job_limits *changes)
{
	const char *raised = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(limit_members); i++) {
		uint64_t *limit = (uint64_t *)((char *)limits + limit_members[i].offset);
		uint64_t change =
			*(const uint64_t *)((const char *)changes + limit_members[i].offset);

		if (*limit && change > *limit)
			raised = limit_members[i].name;
		if (change)
			*limit = change;
	}
	return raised;
}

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

static int create_container(struct runtime *runtime, const struct job_description *description,
			    struct job *job, struct error *err)
{
	struct container_request request = {
		.bundle = "/",
		.spec = arena_new(job->arena, struct spec),
		.policy = arena_new(job->arena, struct policy),
		.workload = {.stdio = job->streams.for_job,
			     .dies_with_caller = true,
			     .report_root = true,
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
	if (job_configure(runtime, description, request.spec, request.policy, err) < 0)
		return -1;
	return container_create(runtime, &request, &job->container, err);
}

/* The copy of an input file is the watcher's memory, which no cgroup of ours bounds. */
static uint64_t largest_input_copy(const struct job_limits *limits)
{
	struct rlimit file_size = {0};

	getrlimit(RLIMIT_FSIZE, &file_size);
	return MIN(MIN(limits->memory_bytes ?: GIB, GIB), file_size.rlim_cur);
}

struct job *job_prepare(struct runtime *runtime, const struct job_description *description,
			struct error *err)
{
	const int outside[] = {description->input, description->output, description->errors};
	struct job *job = arena_new(runtime->arena, struct job);
	struct error later;

	*job = (struct job){
		.arena = runtime->arena,
		.container = CONTAINER_NONE,
		.limits = job_default_limits(description->policy),
		.scratch = {-1, -1},
	};
	replace_limits(&job->limits, &description->limits);
	if (streams_open(job->arena, outside, largest_input_copy(&job->limits), &job->streams,
			 err) < 0 ||
	    create_container(runtime, description, job, err) < 0) {
		streams_close(&job->streams);
		return NULL;
	}
	streams_release_ends(&job->streams);
	if (container_blueprint(&job->container, err) &&
	    job_open_scratch(job, description, err) == 0)
		return job;
	if (job_destroy(job, &later) < 0)
		log_warning("%s", later.text);
	return NULL;
}

const struct job_limits *job_limits(const struct job *job)
{
	return &job->limits;
}

int job_pidfd(const struct job *job)
{
	return job->container.init.pidfd;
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

	if (limits->memory_bytes != job->limits.memory_bytes) {
		update.memory.limit = known->memory.limit = limit_of(limits->memory_bytes);
		if (known->memory.swap.set)
			update.memory.swap = known->memory.swap = update.memory.limit;
		any = true;
	}
	if (limits->millicpus != job->limits.millicpus) {
		update.cpu.period = known->cpu.period = (struct optional_u64){PERIOD_US, true};
		update.cpu.quota = known->cpu.quota =
			limit_of(limits->millicpus * PERIOD_US / MILLICPUS_PER_CPU);
		any = true;
	}
	if (limits->pids != job->limits.pids) {
		update.pids.limit = known->pids.limit = limit_of(limits->pids);
		any = true;
	}
	return any ? container_update(&job->container, &update, err) : 0;
}

int job_tighten(struct job *job, const struct job_limits *limits, struct error *err)
{
	struct job_limits lower = job->limits;
	const char *raised = replace_limits(&lower, limits);

	if (raised)
		return fail_code(err, EPERM, "the %s limit is above the policy's", raised);
	if (lower.scratch_bytes != job->limits.scratch_bytes)
		return fail_code(err, ENOTSUP, "a prepared job's scratch space cannot change");
	if (update_cgroup(job, &lower, err) < 0)
		return -1;
	job->limits = lower;
	job->container.blueprint->hardening.deadline_ms = lower.wall_ms;
	return 0;
}

void job_add_line(struct job *job, int stream, const char *line)
{
	streams_add_line(&job->streams, stream, line);
}

int job_flush_output(struct job *job, const struct job_run_options *options, struct error *err)
{
	struct error *failure = &job->streams.failure;

	streams_flush(&job->streams, job->deadline, (int[]){options->cancel, options->signals});
	if (!failure->code)
		return 0;
	*err = *failure;
	failure->code = 0;
	return -1;
}

int job_destroy(struct job *job, struct error *err)
{
	int result;

	streams_close(&job->streams);
	for (int i = 0; i < SCRATCH_PLACES; i++)
		fd_close(&job->scratch[i]);
	result = container_delete(&job->container, true, err);
	container_close(&job->container);
	return result;
}
