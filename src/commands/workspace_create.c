/* `redoubt workspace create`. */
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "commands/sandbox_flags.h"
#include "commands/workspace.h"

/* Root's lie apart from any login's, so that they outlast it. */
#define ROOTS_CGROUP "/redoubt.workspaces"

#define OPTION(member) offsetof(struct sandbox_options, member)

static const struct flag flags[] = {
	{"from", 0, FLAG_TEXT, OPTION(from), "SNAPSHOT", "begin with the files of a snapshot"},
	{"idle", 0, FLAG_TEXT, OPTION(idle), "TIME",
	 "put it away after this long without use (1h)"},
	{"policy", 0, FLAG_TEXT, OPTION(policy), "NAME|FILE", "the policy (agent)"},
	{"memory", 0, FLAG_TEXT, OPTION(limits[LIMIT_MEMORY]), "SIZE",
	 "memory limit, its files included (2g)"},
	{"cpus", 0, FLAG_TEXT, OPTION(limits[LIMIT_CPUS]), "NUMBER",
	 "how many CPUs it may keep busy (2)"},
	{"pids", 0, FLAG_TEXT, OPTION(limits[LIMIT_PIDS]), "NUMBER", "processes and threads (512)"},
	{"scratch", 0, FLAG_TEXT, OPTION(limits[LIMIT_SCRATCH]), "SIZE",
	 "room for its own files (1.5g)"},
	{"timeout", 0, FLAG_TEXT, OPTION(limits[LIMIT_TIMEOUT]), "TIME",
	 "of each execution (no limit)"},
	{"cpu-time", 0, FLAG_TEXT, OPTION(limits[LIMIT_CPU_TIME]), "TIME",
	 "of each execution (no limit)"},
	{"output-limit", 0, FLAG_TEXT, OPTION(limits[LIMIT_OUTPUT]), "SIZE",
	 "of each execution (no limit)"},
	SANDBOX_PLACE_FLAGS,
	{0},
};

static int read_idle(const char *text, uint64_t *milliseconds, struct error *err)
{
	uint64_t nanoseconds = 0;

	if (text && (!parse_duration(text, &nanoseconds) || nanoseconds < NS_PER_MS))
		return fail(
			err,
			"invalid value \"%s\" for --idle: expected a time, such as 30s, 10m or 24h",
			text);
	*milliseconds = nanoseconds / NS_PER_MS;
	return 0;
}

/* As for `sandbox`, a directory's contents are merged into the destination. */
static int copy_in(struct invocation *call, const struct workspaces *all, const char *id,
		   const struct sandbox_copies *copies, struct error *err)
{
	FOR_EACH(copy, copies) {
		const char *contents = arena_printf(call->arena, "%s/.", copy->host);
		const char *path =
			copy->job[0] == '/'
				? copy->job
				: arena_printf(call->arena, JOB_WORK_DIRECTORY "/%s", copy->job);

		if (workspace_copy_in(all, id, access(contents, F_OK) == 0 ? contents : copy->host,
				      path, err) < 0)
			return fail_context(err, "--copy-in");
	}
	return 0;
}

/* An id that nobody was told would leave a workspace that nobody wants. */
static int announce(const struct workspaces *all, const char *id,
		    const struct published_ports *asked, struct error *err)
{
	struct workspace_facts facts;

	if (asked->count && workspace_describe(all, id, &facts, err) < 0)
		return -1;
	if (asked->count)
		sandbox_tell_chosen_ports(asked, &facts.ports);
	return puts(id) == EOF || fflush(stdout) == EOF ? fail_errno(err, "write to stdout") : 0;
}

static int run(struct invocation *call, struct error *err)
{
	const struct sandbox_options *options = call->options;
	AUTO_IMAGE struct image image = IMAGE_NONE;
	struct workspace_description description = {.image_name = options->image,
						    .snapshot = options->from};
	struct sandbox_request request;
	struct workspaces all;
	struct policy policy;
	struct error later;
	const char *id;

	if (options->from && (options->image || options->rootfs))
		return fail(
			err,
			"--from brings its own root, and so takes neither --image nor --rootfs");
	if (sandbox_read_flags(call, &request, err) < 0 ||
	    read_idle(options->idle, &description.idle_ms, err) < 0 ||
	    sandbox_choose_policy(call, WORKSPACE_DEFAULT_POLICY, &request.job, &policy, err) < 0 ||
	    workspaces_to_run(call, &all, err) < 0 ||
	    sandbox_open_image(call, &request.job, &image, err) < 0)
		return -1;
	description.job = request.job;
	description.cgroup = call->runtime.host.privileged ? ROOTS_CGROUP : NULL;
	id = workspace_create(&all, &description, err);
	if (!id)
		return -1;
	if (copy_in(call, &all, id, &request.in, err) == 0 &&
	    announce(&all, id, &request.job.ports, err) == 0)
		return 0;
	if (workspace_delete(&all, id, &later) < 0)
		log_warning("%s", later.text);
	return -1;
}

const struct command workspace_create_command = {
	.name = "create",
	.summary = "make a workspace, and print its id",
	.flags = flags,
	.options_size = sizeof(struct sandbox_options),
	.run = run,
};
