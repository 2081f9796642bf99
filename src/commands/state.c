/* `state` and `list`, which print the same facts of one container and of all. */
#include <pwd.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/table.h"
#include "commands/command.h"

struct row {
	struct oci_state state;
	const char *rootfs, *created, *owner;
};

struct rows {
	LIST_OF(struct row);
};

struct list_options {
	const char *format;
	bool quiet;
};

static const struct flag list_flags[] = {
	{"format", 'f', FLAG_TEXT, offsetof(struct list_options, format), "table|json",
	 "how to print"},
	{"quiet", 'q', FLAG_SWITCH, offsetof(struct list_options, quiet), NULL,
	 "print only the ids"},
	{0},
};

static int describe(struct container *container, struct row *row, struct error *err)
{
	const struct summary *summary = &container->summary;
	int status = container_status(container, err);

	if (status < 0)
		return -1;
	*row = (struct row){container_oci_state(container, (enum container_status)status),
			    summary->rootfs, summary->created, ""};
	row->state.annotations =
		arena_copy(container->runtime->arena, &summary->annotations, sizeof(struct pairs));
	if (container->damage)
		row->state.status = "unknown";
	if (!summary->bundle) {
		row->state.bundle = row->rootfs = "";
		row->created = "0001-01-01T00:00:00Z";
	}
	return 0;
}

static void put_row(struct json_writer *out, const struct row *row)
{
	json_open_object(out, NULL);
	json_put_string(out, "ociVersion", OCI_VERSION);
	json_put_string(out, "id", row->state.id);
	json_put_i64(out, "pid", row->state.pid);
	json_put_string(out, "status", row->state.status);
	json_put_string(out, "bundle", row->state.bundle);
	json_put_string(out, "rootfs", row->rootfs);
	json_put_string(out, "created", row->created);
	if (row->state.annotations->count)
		json_encode(out, "annotations", &json_pairs, row->state.annotations);
	json_put_string(out, "owner", row->owner);
	json_close_object(out);
}

static int state(struct invocation *call, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	struct json_writer out = {.text.arena = call->arena, .indent = "  "};
	struct row row;

	if (invocation_container(call, CONTAINER_READ, &container, err) < 0 ||
	    describe(&container, &row, err) < 0)
		return -1;
	put_row(&out, &row);
	print_json(&out);
	return 0;
}

/* Root needs no look-up, which would load the host's name services. */
static const char *owner_name(struct arena *arena, int dir)
{
	const struct passwd *user;
	struct stat status;

	if (fstat(dir, &status) < 0)
		return "";
	if (status.st_uid == 0)
		return "root";
	user = getpwuid(status.st_uid);
	return user ? arena_strdup(arena, user->pw_name)
		    : arena_printf(arena, "#%u", status.st_uid);
}

static void add_row(struct invocation *call, const char *id, struct rows *rows)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	struct error err;
	struct row row;

	if (container_open(&call->runtime, id, CONTAINER_READ, &container, &err) < 0 ||
	    describe(&container, &row, &err) < 0) {
		if (err.code != CONTAINER_UNKNOWN)
			log_warning("load container %s: %s", id, err.text);
		return;
	}
	row.owner = owner_name(call->arena, container.dir);
	*list_add(call->arena, rows) = row;
}

static void print_table(struct arena *arena, const struct rows *rows)
{
	struct table table = table_begin(arena, "ID,PID,STATUS,BUNDLE,CREATED,OWNER");

	FOR_EACH(row, rows)
		table_add(&table, row->state.id, arena_printf(arena, "%d", row->state.pid),
			  row->state.status, row->state.bundle, row->created, row->owner, NULL);
	table_print(&table, stdout);
}

static int list(struct invocation *call, struct error *err)
{
	const struct list_options *options = call->options;
	struct json_writer out = {.text.arena = call->arena};
	int json = format_is_json(options->format, "table", err);
	struct strings ids = {0};
	struct rows rows = {0};

	if (json < 0 || (container_list(&call->runtime, &ids, err) < 0 &&
			 (err->code != ENOENT || call->root_was_given)))
		return -1;
	FOR_EACH(id, &ids)
		add_row(call, *id, &rows);
	if (options->quiet) {
		FOR_EACH(row, &rows)
			puts(row->state.id);
	} else if (!json) {
		print_table(call->arena, &rows);
	} else if (!rows.count) {
		puts("null");
	} else {
		json_open_array(&out, NULL);
		FOR_EACH(row, &rows)
			put_row(&out, row);
		json_close_array(&out);
		print_json(&out);
	}
	return 0;
}

const struct command state_command = {
	.name = "state",
	.arguments = "ID",
	.summary = "print a container's state",
	.least_args = 1,
	.most_args = 1,
	.parsed_output = true,
	.run = state,
};

const struct command list_command = {
	.name = "list",
	.summary = "list the containers under --root",
	.flags = list_flags,
	.options_size = sizeof(struct list_options),
	.parsed_output = true,
	.run = list,
};
