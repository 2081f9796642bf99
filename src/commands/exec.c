/* `exec`: another process in a running container. */
#include <fcntl.h>

#include "base/number.h"
#include "base/process.h"
#include "commands/handover.h"
#include "foreground/foreground.h"

struct options {
	struct workload_options workload;
	const char *process, *cwd, *user, *process_label, *apparmor;
	struct strings env, additional_gids, capabilities, cgroups;
	bool tty, detach, no_new_privs, ignore_paused;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{"process", 'p', FLAG_TEXT, AT(process), "FILE",
	 "the process as JSON, in place of a command"},
	{"detach", 'd', FLAG_SWITCH, AT(detach), NULL, "return once the process runs"},
	{"tty", 't', FLAG_SWITCH, AT(tty), NULL, "give it a terminal"},
	{"cwd", 0, FLAG_TEXT, AT(cwd), "DIR", "its working directory"},
	{"env", 'e', FLAG_TEXTS, AT(env), "NAME=VALUE", "set a variable"},
	{"user", 'u', FLAG_TEXT, AT(user), "UID[:GID]", "its user and group"},
	{"additional-gids", 'g', FLAG_TEXTS, AT(additional_gids), "GID", "add a group"},
	{"cap", 'c', FLAG_TEXTS, AT(capabilities), "CAP", "add a capability"},
	{"no-new-privs", 0, FLAG_SWITCH, AT(no_new_privs), NULL, "set no_new_privs"},
	{"process-label", 0, FLAG_TEXT, AT(process_label), "LABEL", "its SELinux label"},
	{"apparmor", 0, FLAG_TEXT, AT(apparmor), "PROFILE", "its AppArmor profile"},
	{"cgroup", 0, FLAG_TEXTS, AT(cgroups), "[CONTROLLER:]PATH",
	 "run it in a cgroup below the container's"},
	{"ignore-paused", 0, FLAG_SWITCH, AT(ignore_paused), NULL,
	 "in a paused container, wait for resume"},
	HANDOVER_FLAGS(struct options),
	{0},
};

static bool parse_id(const char *text, uint32_t *id)
{
	return parse_u32(text, id) && *id != UINT32_MAX;
}

static int apply_user_flags(struct arena *arena, const struct options *options, struct user *user,
			    struct error *err)
{
	char *group = options->user && *options->user ? arena_strdup(arena, options->user) : NULL;
	const char *uid = strsep(&group, ":");

	if ((uid && !parse_id(uid, &user->uid)) || (group && !parse_id(group, &user->gid)))
		return fail(err,
			    "invalid value \"%s\" for flag -user: expected a uid or uid:gid, such "
			    "as 1000:1000",
			    options->user);
	FOR_EACH(gid, &options->additional_gids)
		if (!parse_id(*gid, list_add(arena, &user->additional_gids)))
			return fail(
				err,
				"invalid value \"%s\" for flag -additional-gids: expected a number",
				*gid);
	return 0;
}

/* As runc: never inheritable, and so ambient only where the config has an inheritable set. */
static void add_capabilities(struct arena *arena, const struct strings *names,
			     struct process *process)
{
	struct capabilities *sets = arena_new(arena, struct capabilities);

	if (process->capabilities)
		*sets = *process->capabilities;
	process->capabilities = sets;
	FOR_EACH(name, names) {
		strings_add(arena, &sets->bounding, *name);
		strings_add(arena, &sets->effective, *name);
		strings_add(arena, &sets->permitted, *name);
		if (sets->inheritable.count)
			strings_add(arena, &sets->ambient, *name);
	}
}

static int apply_flags(struct invocation *call, struct process *process, struct error *err)
{
	const struct options *options = call->options;
	size_t first = 1 + (call->args.count > 1 && text_equal(call->args.items[1], "--"));

	if (call->args.count <= first)
		return fail(err, "exec args cannot be empty");
	process->args = (struct strings){call->args.items + first, call->args.count - first, 0};
	process->terminal = options->tty;
	process->no_new_privileges |= options->no_new_privs;
	if (options->cwd && *options->cwd)
		process->cwd = options->cwd;
	if (options->apparmor && *options->apparmor)
		process->apparmor_profile = options->apparmor;
	if (options->process_label && *options->process_label)
		process->selinux_label = options->process_label;
	FOR_EACH(entry, &options->env)
		strings_add(call->arena, &process->env, *entry);
	add_capabilities(call->arena, &options->capabilities, process);
	if (apply_user_flags(call->arena, options, &process->user, err) < 0)
		return -1;
	return process_validate(process, err);
}

/* A file replaces the pattern in *process, and flags change it. */
static int read_process(struct invocation *call, struct process *process, struct error *err)
{
	const char *path = ((const struct options *)call->options)->process;

	if (!path || !*path)
		return apply_flags(call, process, err);
	*process = (struct process){0};
	if (json_decode_file(call->arena, AT_FDCWD, path, &process_type, process, err) < 0)
		return -1;
	return process_validate(process, err) < 0 ? fail_context(err, "%s", path) : 0;
}

static int attend(struct foreground *foreground, struct workload *workload, struct error *err)
{
	int status;

	if (foreground_attend(foreground, workload, err) < 0)
		return -1;
	status = workload_wait(workload);
	if (status < 0)
		return fail_errno(err, "wait for the process");
	foreground_finish(foreground);
	return process_exit_code(status);
}

static int run(struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	AUTO_FOREGROUND struct foreground foreground = {0};
	struct process process = {0};
	struct exec_request request = {&process, options->workload, options->cgroups,
				       options->ignore_paused};
	struct workload workload = WORKLOAD_NONE;
	int status = 0;

	if (invocation_container(call, CONTAINER_CHANGE, &container, err) < 0 ||
	    container_exec_pattern(&container, &process, err) < 0 ||
	    read_process(call, &process, err) < 0 ||
	    handover_check(&request.workload, process.terminal, options->detach, err) < 0)
		return -1;
	if (!options->detach && foreground_prepare(call->arena, &foreground, process.terminal,
						   false, &request.workload, err) < 0)
		return -1;
	if (container_exec(&container, &request, &workload, err) < 0)
		return -1;

	/* Its terminal is connected before it runs, so that its first words see the right size. */
	if ((!options->detach && foreground_attach(&foreground, &workload, err) < 0) ||
	    workload_release(&workload, err) < 0)
		status = -1;
	else if (!options->detach)
		status = attend(&foreground, &workload, err);
	if (status < 0)
		workload_abort(&workload);
	workload_close(&workload);
	return status;
}

const struct command exec_command = {
	.name = "exec",
	.arguments = "ID [COMMAND [ARG...]]",
	.summary = "run another process in a container",
	.flags = flags,
	.options_size = sizeof(struct options),
	.order = FLAGS_FIRST,
	.least_args = 1,
	.most_args = ANY_NUMBER,
	.failure_status = 255,
	.usage_is_plain_failure = true,
	.failure_prefix = "exec failed",
	.run = run,
};
