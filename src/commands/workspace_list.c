/* `redoubt workspace list` and `redoubt snapshot list`. */
#include "base/log.h"
#include "base/number.h"
#include "cli/table.h"
#include "commands/workspace.h"

struct list_options {
	const char *format;
	bool quiet;
};

static const struct flag flags[] = {
	{"format", 'f', FLAG_TEXT, offsetof(struct list_options, format), "table|json",
	 "how to print them"},
	{"quiet", 'q', FLAG_SWITCH, offsetof(struct list_options, quiet), NULL,
	 "print only their ids or names"},
	{0},
};

/* Each row goes into both, and one of them is printed. */
struct listing {
	struct table table;
	struct json_writer json;
};

struct kind {
	const char *headings;
	int (*list)(const struct workspaces *all, struct strings *names, struct error *err);
	int (*add)(const struct workspaces *all, const char *name, struct listing *listing,
		   struct error *err);
};

static const char *to_the_second(struct arena *arena, const char *timestamp)
{
	return arena_printf(arena, "%.*sZ", (int)strcspn(timestamp, ".Z"), timestamp);
}

static const char *describe_ports(struct arena *arena, const struct published_ports *ports)
{
	struct strings each = {0};

	FOR_EACH(port, ports)
		strings_add(arena, &each,
			    arena_printf(arena, "%u:%u", port->host_port, port->port));
	return each.count ? text_join(arena, &each, ",") : "-";
}

static int add_workspace(const struct workspaces *all, const char *id, struct listing *listing,
			 struct error *err)
{
	struct json_writer *out = &listing->json;
	struct arena *arena = all->runtime->arena;
	struct workspace_facts facts;

	if (workspace_describe(all, id, &facts, err) < 0)
		return -1;
	table_add(&listing->table, id, workspace_state_name(facts.state), facts.policy,
		  to_the_second(arena, facts.created), describe_ports(arena, &facts.ports),
		  facts.snapshot ?: facts.image ?: "-", NULL);
	json_open_object(out, NULL);
	json_put_string(out, "id", id);
	json_put_string(out, "state", workspace_state_name(facts.state));
	json_put_string(out, "created", facts.created);
	json_put_string(out, "policy", facts.policy);
	json_put_string(out, "image", facts.image);
	json_put_string(out, "snapshot", facts.snapshot);
	json_encode(out, "ports", &published_ports_type, &facts.ports);
	json_encode(out, "limits", &job_limits_type, &facts.limits);
	json_close_object(out);
	return 0;
}

static int add_snapshot(const struct workspaces *all, const char *name, struct listing *listing,
			struct error *err)
{
	struct json_writer *out = &listing->json;
	struct arena *arena = all->runtime->arena;
	struct snapshot_facts facts;

	if (snapshot_describe(all, name, &facts, err) < 0)
		return -1;
	table_add(&listing->table, name,
		  arena_printf(arena, "%ju MiB", (uintmax_t)((facts.bytes + MIB - 1) / MIB)),
		  to_the_second(arena, facts.created), facts.image ?: "-", NULL);
	json_open_object(out, NULL);
	json_put_string(out, "name", name);
	json_put_u64(out, "bytes", facts.bytes);
	json_put_string(out, "created", facts.created);
	json_put_string(out, "image", facts.image);
	json_close_object(out);
	return 0;
}

/* One that cannot be read is a warning, so that the others can still be found. */
static int print_list(struct invocation *call, const struct kind *kind, struct error *err)
{
	const struct list_options *options = call->options;
	struct listing listing = {table_begin(call->arena, kind->headings),
				  {.text.arena = call->arena}};
	int json = format_is_json(options->format, "table", err);
	struct workspaces all;
	struct strings names;

	if (json < 0 || workspaces_of_call(call, &all, err) < 0 ||
	    kind->list(&all, &names, err) < 0)
		return -1;
	json_open_array(&listing.json, NULL);
	FOR_EACH(name, &names) {
		if (options->quiet)
			puts(text_printable(call->arena, *name));
		else if (kind->add(&all, *name, &listing, err) < 0 &&
			 err->code != WORKSPACE_UNKNOWN)
			log_warning("%s", err->text);
	}
	json_close_array(&listing.json);
	if (!options->quiet && json)
		print_json(&listing.json);
	else if (!options->quiet)
		table_print(&listing.table, stdout);
	return 0;
}

static int list_workspaces(struct invocation *call, struct error *err)
{
	return print_list(
		call,
		&(struct kind){"ID,STATE,POLICY,CREATED,PORTS,FROM", workspace_list, add_workspace},
		err);
}

static int list_snapshots(struct invocation *call, struct error *err)
{
	return print_list(
		call, &(struct kind){"NAME,SIZE,CREATED,IMAGE", snapshot_list, add_snapshot}, err);
}

const struct command workspace_list_command = {
	.name = "list",
	.summary = "list the workspaces",
	.flags = flags,
	.options_size = sizeof(struct list_options),
	.run = list_workspaces,
};

const struct command snapshot_list_command = {
	.name = "list",
	.summary = "list the snapshots",
	.flags = flags,
	.options_size = sizeof(struct list_options),
	.run = list_snapshots,
};
