#include "commands/sandbox_flags.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/path.h"

#define OPTION(member) offsetof(struct sandbox_options, member)
#define JOB_LIMIT(member) offsetof(struct job_limits, member)

/* The limits come first, in the order of enum sandbox_limit. */
const struct flag sandbox_flags[] = {
	{"timeout", 0, FLAG_TEXT, OPTION(limits[LIMIT_TIMEOUT]), "TIME", "wall-clock limit (10s)"},
	{"cpu-time", 0, FLAG_TEXT, OPTION(limits[LIMIT_CPU_TIME]), "TIME",
	 "CPU time of all its processes (no limit)"},
	{"memory", 0, FLAG_TEXT, OPTION(limits[LIMIT_MEMORY]), "SIZE", "memory limit (256m)"},
	{"cpus", 0, FLAG_TEXT, OPTION(limits[LIMIT_CPUS]), "NUMBER",
	 "how many CPUs it may keep busy (0.5)"},
	{"pids", 0, FLAG_TEXT, OPTION(limits[LIMIT_PIDS]), "NUMBER", "processes and threads (64)"},
	{"scratch", 0, FLAG_TEXT, OPTION(limits[LIMIT_SCRATCH]), "SIZE",
	 "room in /work and /tmp together (50m)"},
	{"output-limit", 0, FLAG_TEXT, OPTION(limits[LIMIT_OUTPUT]), "SIZE",
	 "stdout and stderr together (16m)"},
	SANDBOX_PLACE_FLAGS,
	{"copy-out", 0, FLAG_TEXTS, OPTION(copy_out), "SRC[:DST]",
	 "copy one out of /work afterwards"},
	{"policy", 0, FLAG_TEXT, OPTION(policy), "NAME|FILE", "the policy (untrusted)"},
	{"result", 0, FLAG_TEXT, OPTION(result), "FILE", "write the verdict and the usage as JSON"},
	{0},
};

static bool parse_milliseconds(const char *text, uint64_t *milliseconds)
{
	if (!parse_duration(text, milliseconds))
		return false;
	*milliseconds /= NS_PER_MS;
	return true;
}

/* A bare number, read as seconds, has its thousandths in the same place as CPUs have. */
static bool parse_millicpus(const char *text, uint64_t *millicpus)
{
	return !text[strspn(text, "0123456789.")] && parse_milliseconds(text, millicpus);
}

static const char *format_milliseconds(struct arena *arena, uint64_t milliseconds)
{
	if (milliseconds % 1000)
		return arena_printf(arena, "%" PRIu64 " ms", milliseconds);
	return arena_printf(arena, "%" PRIu64 " s", milliseconds / 1000);
}

static const char *format_count(struct arena *arena, uint64_t count)
{
	return arena_printf(arena, "%" PRIu64, count);
}

static const struct limit_flag {
	size_t offset;
	bool (*parse)(const char *text, uint64_t *value);
	uint64_t least, most;
	const char *expected;
	const char *hit, *noun; /* what a result calls it, and what people do */
	const char *(*format)(struct arena *arena, uint64_t value);
} limit_flags[LIMIT_COUNT] = {
	{JOB_LIMIT(wall_ms), parse_milliseconds, 1, INT64_MAX,
	 "a time of 1ms or more, such as 10, 500ms or 2m", "timeout", "time", format_milliseconds},
	{JOB_LIMIT(cpu_ms), parse_milliseconds, 1, INT64_MAX,
	 "a time of 1ms or more, such as 10, 500ms or 2m", "cpu", "CPU time", format_milliseconds},
	{JOB_LIMIT(memory_bytes), parse_size, MIB, INT64_MAX,
	 "a size of 1m or more, such as 256m or 1.5GiB", "memory", "memory", format_size},
	{JOB_LIMIT(millicpus), parse_millicpus, 10, 8192000,
	 "a number from 0.01 to 8192, such as 0.5 or 2"},
	{JOB_LIMIT(pids), parse_u64, 2, 4194304, "a whole number from 2 to 4194304, such as 64",
	 "pids", "process", format_count},
	{JOB_LIMIT(scratch_bytes), parse_size, 64 * KIB, INT64_MAX,
	 "a size of 64k or more, such as 50m or 1G", "scratch", "scratch", format_size},
	{JOB_LIMIT(output_bytes), parse_size, 1, INT64_MAX, "a size above 0, such as 64k or 16m",
	 "output", "output", format_size},
};

const char *sandbox_describe_limit(struct arena *arena, const struct job_limits *limits,
				   const char *name, bool in_workspace)
{
	bool is_workspaces =
		in_workspace &&
		!strings_contain(&(struct strings){(const char *[]){"timeout", "cpu", "output"}, 3},
				 name);
	const char *where = is_workspaces ? " of \"workspace create\"" : "";

	if (text_equal(name, "inodes"))
		return arena_printf(arena,
				    "the limit of %" PRIu64
				    " files (inodes) in scratch space; --scratch%s raises it",
				    limits->scratch_bytes / SCRATCH_BYTES_PER_INODE, where);
	for (int i = 0; i < LIMIT_COUNT; i++) {
		const struct limit_flag *flag = &limit_flags[i];
		uint64_t limit = *(const uint64_t *)((const char *)limits + flag->offset);

		if (limit && text_equal(flag->hit, name))
			return arena_printf(arena, "the %s limit of %s; --%s%s raises it",
					    flag->noun, flag->format(arena, limit),
					    sandbox_flags[i].name, where);
	}
	return arena_printf(arena, "a %s limit of the host's", name);
}

static int refuse(const char *flag, const char *value, const char *expected, struct error *err)
{
	return fail(err, "invalid value \"%s\" for --%s: expected %s", value, flag, expected);
}

static int read_limits(const struct sandbox_options *options, struct job_limits *limits,
		       struct error *err)
{
	for (int i = 0; i < LIMIT_COUNT; i++) {
		const struct limit_flag *flag = &limit_flags[i];
		uint64_t *limit = (uint64_t *)((char *)limits + flag->offset);
		const char *text = options->limits[i];

		if (text &&
		    (!flag->parse(text, limit) || *limit < flag->least || *limit > flag->most))
			return refuse(sandbox_flags[i].name, text, flag->expected, err);
	}
	return 0;
}

static int read_env(struct arena *arena, const struct strings *values, struct strings *env,
		    struct error *err)
{
	FOR_EACH(value, values) {
		const char *callers = getenv(*value);

		if (strcspn(*value, "=") == 0)
			return refuse("env", *value, "NAME=VALUE or NAME, such as TZ=UTC", err);
		if (strchr(*value, '='))
			strings_add(arena, env, *value);
		else if (callers)
			strings_add(arena, env, arena_printf(arena, "%s=%s", *value, callers));
	}
	return 0;
}

/* "\:" stands for a colon that does not end a name. */
static const char *unescape_colons(struct arena *arena, const char *start, const char *end)
{
	struct text name = {.arena = arena};

	for (; start < end; start++)
		if (start[0] != '\\' || start[1] != ':')
			text_add_bytes(&name, start, 1);
	return text_string(&name);
}

/*
 * SRC:DST, where *second is NULL for SRC alone. The host's name may have colons of its own, so the
 * cut is at the colon nearest to the job's name. "a:b" is one name if only that exists on the host.
 */
static bool split_pair(struct arena *arena, const char *value, bool source_is_hosts,
		       const char **first, const char **second)
{
	const char *end = strchr(value, '\0');
	const char *whole = unescape_colons(arena, value, end);
	const char *cut = NULL;

	for (const char *colon = value; (colon = strchr(colon, ':')); colon++)
		if ((colon == value || colon[-1] != '\\') && (source_is_hosts || !cut))
			cut = colon;
	*first = cut ? unescape_colons(arena, value, cut) : whole;
	*second = cut ? unescape_colons(arena, cut + 1, end) : NULL;
	if (cut && source_is_hosts && access(*first, F_OK) < 0 && access(whole, F_OK) == 0) {
		*first = whole;
		*second = NULL;
	}
	return **first && (!*second || **second);
}

static int read_binds(struct invocation *call, const struct strings *values, bool writable,
		      struct job_description *job, struct error *err)
{
	FOR_EACH(value, values) {
		struct job_bind bind = {.writable = writable};

		if (!split_pair(call->arena, *value, true, &bind.source, &bind.destination) ||
		    (bind.destination &&
		     (bind.destination[0] != '/' ||
		      text_equal(path_absolute(call->arena, "/", bind.destination), "/"))))
			return refuse(writable ? "rw" : "ro", *value,
				      "SRC:DST with an absolute DST below /, such as ./data:/data",
				      err);
		bind.source = invocation_path(call, bind.source, err);
		if (!bind.source)
			return -1;
		bind.destination = path_absolute(call->arena, "/",
						 bind.destination ? bind.destination : bind.source);
		*list_add(call->arena, &job->binds) = bind;
	}
	return 0;
}

/* A bind below another must come after it, whichever flags they came from. */
static int compare_destinations(const void *a, const void *b)
{
	return strcmp(((const struct job_bind *)a)->destination,
		      ((const struct job_bind *)b)->destination);
}

/* Without a destination a copy keeps its name, and "." stands for what is in the directory. */
static int read_copies(struct invocation *call, const struct strings *values, bool inward,
		       struct sandbox_copies *copies, struct error *err)
{
	FOR_EACH(value, values) {
		const char *from;
		const char *to;
		bool whole = split_pair(call->arena, *value, inward, &from, &to);
		struct sandbox_copy copy = {.dir = -1,
					    .has_destination = to != NULL,
					    .to_directory = to && path_names_directory(to)};

		if (!to)
			to = path_name(path_absolute(call->arena, "/", from));
		if (!*to) {
			to = ".";
			copy.has_destination = true;
		}
		copy.job = inward ? to : from;
		if (!whole || !job_path_is_valid(copy.job))
			return refuse(inward ? "copy-in" : "copy-out", *value,
				      inward ? "SRC or SRC:DST with a DST below /work or /tmp, "
					       "such as main.py or src:app"
					     : "SRC or SRC:DST with a SRC below /work or /tmp, "
					       "such as a.out or build:./out",
				      err);
		copy.host = invocation_path(call, inward ? from : to, err);
		if (!copy.host)
			return -1;
		*list_add(call->arena, copies) = copy;
	}
	return 0;
}

static int read_directories(struct invocation *call, struct job_description *job, struct error *err)
{
	const struct sandbox_options *options = call->options;

	if (options->workdir && !*options->workdir)
		return refuse("workdir", "", "a directory, such as /work/src", err);
	if (options->workdir)
		job->workdir = path_absolute(call->arena, JOB_WORK_DIRECTORY, options->workdir);
	if (!options->rootfs)
		return 0;
	if (options->image)
		return fail(err, "--image and --rootfs each name a root; give one of them");
	job->rootfs = invocation_path(call, options->rootfs, err);
	if (!job->rootfs)
		return -1;
	if (!*options->rootfs || access(arena_printf(call->arena, "%s/.", job->rootfs), F_OK) < 0)
		return refuse("rootfs", options->rootfs,
			      "a directory that exists, such as ./rootfs", err);
	return 0;
}

static int read_network(struct arena *arena, const struct sandbox_options *options,
			struct job_description *job, struct error *err)
{
	FOR_EACH(host, &options->hosts)
		if (host_rules_add(arena, &job->hosts, *host, err) < 0)
			return fail_context(err, "--allow-host");
	FOR_EACH(port, &options->ports)
		if (ports_add(arena, &job->ports, *port, err) < 0)
			return fail_context(err, "--publish");
	return 0;
}

int sandbox_read_flags(struct invocation *call, struct sandbox_request *request, struct error *err)
{
	const struct sandbox_options *options = call->options;
	struct job_description *job = &request->job;

	*request = (struct sandbox_request){.job.args = call->args};
	if (read_limits(options, &job->limits, err) < 0 ||
	    read_env(call->arena, &options->env, &job->env, err) < 0 ||
	    read_directories(call, job, err) < 0 ||
	    read_network(call->arena, options, job, err) < 0 ||
	    read_binds(call, &options->read_only, false, job, err) < 0 ||
	    read_binds(call, &options->writable, true, job, err) < 0 ||
	    read_copies(call, &options->copy_in, true, &request->in, err) < 0 ||
	    read_copies(call, &options->copy_out, false, &request->out, err) < 0)
		return -1;
	if (options->result && !(request->result = invocation_path(call, options->result, err)))
		return -1;
	if (job->binds.count)
		qsort(job->binds.items, job->binds.count, sizeof(*job->binds.items),
		      compare_destinations);
	return 0;
}
