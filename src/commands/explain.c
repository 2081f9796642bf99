/* What a policy does to a bundle, or did to a container. */
#include <inttypes.h>
#include <unistd.h>

#include "commands/command.h"

#define REPORT_VERSION 1

struct options {
	const char *bundle;
	const char *format;
};

static const struct flag flags[] = {
	{"bundle", 'b', FLAG_TEXT, offsetof(struct options, bundle), "DIR",
	 "the bundle to judge (default: here)"},
	{"format", 'f', FLAG_TEXT, offsetof(struct options, format), "FORMAT", "text or json"},
	{0},
};

struct report {
	uint32_t version;
	const char *id; /* NULL for a bundle */
	const char *policy;
	bool allowed;
	const char *error; /* why it cannot run, where that is no refusal of the policy's */
	struct hardening layers;
	struct id_mappings uid_mappings, gid_mappings;
	struct changes changes;
};

static const struct json_field report_fields[] = {
	JSON_FIELD(struct report, version, "version", json_u32),
	JSON_FIELD(struct report, id, "id", json_string),
	JSON_FIELD(struct report, policy, "policy", json_string),
	JSON_FIELD(struct report, allowed, "allowed", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct report, error, "error", json_string),
	JSON_FIELD(struct report, layers, "layers", hardening_type, JSON_ALWAYS),
	JSON_FIELD(struct report, uid_mappings, "uid_mappings", id_mappings_type),
	JSON_FIELD(struct report, gid_mappings, "gid_mappings", id_mappings_type),
	JSON_FIELD(struct report, changes, "changes", changes_type, JSON_ALWAYS),
	{0},
};

static const struct json_type report_type = JSON_STRUCT(struct report, report_fields);

static int explain_bundle(struct invocation *call, struct report *report, struct error *err)
{
	const struct options *options = call->options;
	struct policy policy;
	struct spec spec = {0};
	struct container_request request = {
		.id = arena_printf(call->arena, "explain-%d", getpid()),
		.bundle = invocation_path(call, options->bundle, err),
		.spec = &spec,
		.policy = &policy,
	};

	if (!request.bundle || invocation_policy(call, &policy, err) < 0 ||
	    spec_load(call->arena, request.bundle, &spec, err) < 0)
		return -1;
	report->policy = policy.name;
	report->allowed = container_explain(&call->runtime, &request, &report->layers,
					    &report->changes, err) == 0;
	FOR_EACH(change, &report->changes)
		if (change->refused)
			return 0;
	report->error = report->allowed ? NULL : err->text;
	return 0;
}

static int explain_container(struct invocation *call, struct report *report, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	const struct blueprint *blueprint;

	if (invocation_container(call, CONTAINER_READ, &container, err) < 0)
		return -1;
	blueprint = container_blueprint(&container, err);
	if (!blueprint)
		return -1;
	report->id = container.id;
	report->policy = blueprint->policy.name;
	report->allowed = true;
	report->layers = blueprint->hardening;
	report->uid_mappings = blueprint->uid_mappings;
	report->gid_mappings = blueprint->gid_mappings;
	report->changes = blueprint->changes;
	FOR_EACH(note, &container.summary.notes)
		*list_add(call->arena, &report->changes) = *note;
	return 0;
}

static void print_mappings(const char *kind, const struct id_mappings *mappings)
{
	FOR_EACH(mapping, mappings)
		printf("The %" PRIu32 " %s from %" PRIu32 " are the host's from %" PRIu32 ".\n",
		       mapping->size, kind, mapping->container_id, mapping->host_id);
}

static void print_changes(struct arena *arena, const struct changes *changes, bool refused)
{
	const char *heading = refused ? "\nRefused:\n" : "\nChanged:\n";

	FOR_EACH(change, changes) {
		if (change->refused != refused)
			continue;
		printf("%s  %-24s %s\n", heading, text_printable(arena, change->setting),
		       text_printable(arena, change->text));
		heading = "";
	}
}

static void print_report(struct arena *arena, const struct report *report)
{
	const char *policy = text_printable(arena, report->policy);

	if (report->error)
		printf("This config cannot run under the policy %s: %s\n", policy,
		       text_printable(arena, report->error));
	else if (!report->allowed)
		printf("The policy %s refuses this config.\n", policy);
	else
		printf("The policy %s %s this config.\n", policy,
		       report->changes.count ? "allows" : "changes nothing in");
	print_mappings("uids", &report->uid_mappings);
	print_mappings("gids", &report->gid_mappings);
	print_changes(arena, &report->changes, true);
	print_changes(arena, &report->changes, false);
}

static int run(struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	struct json_writer out = {.text.arena = call->arena, .indent = "  "};
	struct report report = {.version = REPORT_VERSION};
	int json = format_is_json(options->format, "text", err);

	if (json < 0)
		return -1;
	if (call->args.count && options->bundle)
		return fail(err, "give a container's id or --bundle, not both");
	if ((call->args.count ? explain_container : explain_bundle)(call, &report, err) < 0)
		return -1;
	if (json) {
		json_encode(&out, NULL, &report_type, &report);
		print_json(&out);
	} else {
		print_report(call->arena, &report);
	}
	return report.allowed ? 0 : 1;
}

const struct command explain_command = {
	.name = "explain",
	.arguments = "[ID]",
	.summary = "show what the policy changes or refuses, and why",
	.flags = flags,
	.options_size = sizeof(struct options),
	.most_args = 1,
	.run = run,
};
