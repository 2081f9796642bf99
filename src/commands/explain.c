/* What went wrong in a container, what a policy does to a bundle, and which policy a run needs. */
#include <unistd.h>

#include "explain/explanation.h"
#include "explain/runs.h"
#include "explain/suggest.h"
#include "survey/survey.h"

struct options {
	const char *bundle;
	const char *format;
	bool all, list, suggest;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{"all", 'a', FLAG_SWITCH, AT(all), NULL,
	 "judge the engines' running containers, whatever runtime they use"},
	{"list", 'l', FLAG_SWITCH, AT(list), NULL,
	 "list redoubt's containers, and the recent ones that are gone"},
	{"suggest", 's', FLAG_SWITCH, AT(suggest), NULL,
	 "print the smallest policy under which those containers work"},
	{"bundle", 'b', FLAG_TEXT, AT(bundle), "DIR", "the bundle to judge (default: here)"},
	{"format", 'f', FLAG_TEXT, AT(format), "FORMAT", "text or json"},
	{0},
};

static int explain_bundle(struct invocation *call, bool json, struct error *err)
{
	const struct options *options = call->options;
	struct outcome outcome = {0};
	struct spec spec = {0};
	struct container_request request = {
		.id = arena_printf(call->arena, "explain-%d", getpid()),
		.bundle = invocation_path(call, options->bundle, err),
		.spec = &spec,
		.policy = &outcome.policy,
	};
	bool allowed;

	if (!request.bundle || invocation_policy(call, &outcome.policy, err) < 0 ||
	    spec_load(call->arena, request.bundle, &spec, err) < 0)
		return -1;
	allowed = container_explain(&call->runtime, &request, &outcome.layers, &outcome.changes,
				    err) == 0;
	if (!allowed && !outcome_is_refusal(&outcome))
		outcome.error = err->text;
	explanation_print(call->arena, &(struct outcomes){&outcome, 1}, json);
	return allowed ? 0 : 1;
}

static int explain_container(struct invocation *call, bool json, struct error *err)
{
	struct outcomes runs;

	if (runs_find(call, call->args.items[0], &runs, err) < 0)
		return -1;
	explanation_print(call->arena, &runs, json);
	return 0;
}

static int list(struct invocation *call, bool json, struct error *err)
{
	struct outcomes runs;

	if (runs_find_all(call, &runs, err) < 0)
		return -1;
	explanation_print_list(call->arena, &runs, json);
	return 0;
}

static int run(struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	int json = format_is_json(options->format, "text", err);
	size_t ids = call->args.count;

	if (json < 0)
		return -1;
	if (ids && options->bundle)
		return fail(err, "give a container's id or --bundle, not both");
	if (options->suggest && !ids)
		return fail(err,
			    "--suggest needs the id of a container; \"explain --list\" shows them");
	if (options->all + options->list + options->suggest > 1)
		return fail(err, "give only one of --all, --list and --suggest");
	if ((options->all || options->list) && (ids || options->bundle))
		return fail(err, "%s takes no id and no bundle", options->all ? "--all" : "--list");
	if (options->all)
		return survey_print(&call->runtime, json, err);
	if (options->suggest)
		return suggest_policy(call, err);
	if (ids > 1)
		return fail(err, "give one container's id; only --suggest takes several");
	if (options->list)
		return list(call, json, err);
	return (ids ? explain_container : explain_bundle)(call, json, err);
}

const struct command explain_command = {
	.name = "explain",
	.arguments = "[ID...]",
	.summary = "show why a container failed, and which policy it needs",
	.flags = flags,
	.options_size = sizeof(struct options),
	.most_args = ANY_NUMBER,
	.run = run,
};
