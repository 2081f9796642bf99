/* `redoubt workspace` and `redoubt snapshot`: their verbs, and those that take only names. */
#include "commands/workspace.h"

#include "base/log.h"

typedef int action(const struct workspaces *all, const char *name, struct error *err);

struct many_options {
	bool all;
};

static const struct flag all_flags[] = {
	{"all", 'a', FLAG_SWITCH, offsetof(struct many_options, all), NULL, "every workspace"},
	{0},
};

/* One that fails does not cost the others. The last failure is the error. */
static int act_on_each(struct invocation *call, action *act, bool on_workspaces, struct error *err)
{
	const struct many_options *options = call->options;
	struct strings names = call->args;
	struct workspaces all;
	int result = 0;

	if (options->all == (names.count > 0))
		return fail(err, "expected either ids or --all");
	if (workspaces_of_call(call, &all, err) < 0 ||
	    (options->all && workspace_list(&all, &names, err) < 0))
		return -1;
	FOR_EACH(name, &names) {
		struct error failure;
		const char *whole = on_workspaces ? workspace_find(&all, *name, &failure) : *name;

		if (whole && (act(&all, whole, &failure) >= 0 ||
			      (options->all && failure.code == WORKSPACE_UNKNOWN)))
			continue;
		if (result < 0)
			log_warning("%s", err->text);
		*err = failure;
		result = -1;
	}
	return result;
}

static int pause_each(struct invocation *call, struct error *err)
{
	return act_on_each(call, workspace_pause, true, err);
}

static int resume_each(struct invocation *call, struct error *err)
{
	return act_on_each(call, workspace_resume, true, err);
}

static int stop_each(struct invocation *call, struct error *err)
{
	return act_on_each(call, workspace_put_away, true, err);
}

static int delete_each(struct invocation *call, struct error *err)
{
	return act_on_each(call, workspace_delete, true, err);
}

static int remove_each(struct invocation *call, struct error *err)
{
	return act_on_each(call, snapshot_remove, false, err);
}

static int take_snapshot(struct invocation *call, struct error *err)
{
	struct workspaces all;
	const char *id = workspaces_of_call(call, &all, err) < 0
				 ? NULL
				 : workspace_find(&all, call->args.items[0], err);

	return id ? workspace_snapshot(&all, id, &(struct snapshot_request){call->args.items[1]},
				       err)
		  : -1;
}

#define ON_EACH(verb, what, text, function, ...)                                                   \
	&(const struct command)                                                                    \
	{                                                                                          \
		.name = (verb), .arguments = (what), .summary = (text),                            \
		.options_size = sizeof(struct many_options), .most_args = ANY_NUMBER,              \
		.run = (function), __VA_ARGS__                                                     \
	}

static const struct command *const workspace_verbs[] = {
	&workspace_create_command,
	&workspace_exec_command,
	&workspace_cp_command,
	&workspace_list_command,
	ON_EACH("pause", "ID...", "freeze its processes", pause_each, .least_args = 1),
	ON_EACH("resume", "ID...", "let them go on", resume_each, .least_args = 1),
	ON_EACH("stop", "ID...", "put it away now: end its processes, and write its files to disk",
		stop_each, .flags = all_flags),
	&(const struct command){"snapshot", "ID NAME", "save its files, for \"create --from NAME\"",
				.least_args = 2, .most_args = 2, .run = take_snapshot},
	ON_EACH("delete", "ID...", "end its processes, and destroy its files", delete_each,
		.least_args = 1),
	NULL,
};

static const struct command *const snapshot_verbs[] = {
	&snapshot_list_command,
	ON_EACH("remove", "NAME...", "remove snapshots; workspaces that began from them go on",
		remove_each, .least_args = 1),
	NULL,
};

const struct command workspace_command = {
	.name = "workspace",
	.summary = "keep a sandbox, and run one command after another in it",
	.arguments = "COMMAND [command options] [arguments...]",
	.verbs = workspace_verbs,
};

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "list and remove the snapshots of workspaces",
	.arguments = "COMMAND [command options] [arguments...]",
	.verbs = snapshot_verbs,
};
