#include "serve/core/commands.h"

#include <sys/param.h>

#include "base/fd.h"
#include "serve/common/fields.h"

static int check_awake(const struct tenancy *tenancy, struct error *err)
{
	if (tenancy_check(tenancy, err) < 0)
		return -1;
	if (tenancy->terms.rest)
		return fail_code(err, PAUSED_WORKSPACE, "the workspace \"%s\" is paused",
				 tenancy->id);
	return 0;
}

/* Returns what link_hear() does for the first reply. */
static int ask(struct link *link, struct tenancy *tenancy, uint32_t type,
	       const struct text *request, struct pairs *reply, struct error *err)
{
	int heard = -1;

	if (check_awake(tenancy, err) < 0)
		return -1;
	if (link_open(link, &tenancy->core->usher, err) == 0 &&
	    link_ask(link, type, request, err) == 0)
		heard = link_hear(link, request->arena, reply, err);
	return heard < 0 ? tenancy_failed(tenancy, err) : heard;
}

static int attach(struct remote_command *command, struct tenancy *tenancy, uint32_t type,
		  const struct text *request, struct error *err)
{
	struct pairs reply;

	command->tenancy = tenancy_hold(tenancy);
	if (ask(&command->link, tenancy, type, request, &reply, err) < 0)
		return -1;
	command->pid = (uint32_t)fields_number(&reply, "pid");
	command->terminal = fields_number(&reply, "terminal");
	return 0;
}

int command_start(struct remote_command *command, struct tenancy *tenancy,
		  const struct command_plan *plan, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);

	if (environment_check(&plan->env, err) < 0)
		return -1;
	fields_add(&request, "client", tenancy->terms.client);
	fields_add(&request, "user", plan->user ?: tenancy->terms.user);
	fields_add(&request, "workdir", plan->workdir);
	fields_add(&request, "tag", plan->tag);
	fields_add_number(&request, "timeout_ms", plan->timeout_ms);
	fields_add_number(&request, "takes_input", plan->takes_input);
	fields_add_number(&request, "terminal", plan->terminal);
	fields_add_number(&request, "columns", plan->columns);
	fields_add_number(&request, "rows", plan->rows);
	fields_add_number(&request, "lasts", plan->lasts);
	fields_add_number(&request, "unlisted", plan->unlisted);
	fields_add_each(&request, "arg", &plan->args);
	if (!plan->plain_env)
		fields_add_pairs(&request, "base_env", &tenancy->terms.env);
	fields_add_pairs(&request, "env", &plan->env);
	tenancy->core->counts.commands++;
	return attach(command, tenancy, PARCEL_START, &request, err);
}

int command_join(struct remote_command *command, struct tenancy *tenancy,
		 const struct command_choice *choice, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);

	fields_add_number(&request, "pid", choice->pid);
	fields_add(&request, "tag", choice->tag);
	fields_add_number(&request, "hears", choice->hears);
	if (attach(command, tenancy, PARCEL_JOIN, &request, err) == 0)
		return 0;
	/* Its attendant was just leaving. */
	return err->code == EPIPE ? fail_code(err, UNKNOWN_COMMAND, "the command has ended") : -1;
}

void command_close(struct remote_command *command)
{
	link_close(&command->link);
	tenancy_release(&command->tenancy);
}

static int take_ending(struct remote_command *command, struct command_event *event,
		       struct error *err)
{
	const struct parcel *parcel = command->link.parcel;
	AUTO_FREE struct arena arena = {0};
	struct pairs fields;

	if (tenancy_check(command->tenancy, err) < 0 ||
	    fields_parse(&arena, parcel->data, parcel->size, &fields, err) < 0)
		return -1;
	*event = (struct command_event){
		.wait_status = (int)fields_number(&fields, "status"),
		.verdict = (enum verdict)MIN(fields_number(&fields, "verdict"), VERDICT_COUNT - 1)};
	return COMMAND_ENDED;
}

int command_next(struct remote_command *command, uint64_t deadline, struct command_event *event,
		 struct error *err)
{
	const struct parcel *parcel = command->link.parcel;
	int received = link_receive(&command->link, deadline, err);

	if (received <= 0)
		return received < 0 ? tenancy_failed(command->tenancy, err) : COMMAND_QUIET;
	if (parcel->type == PARCEL_ENDED)
		return take_ending(command, event, err);
	*event = (struct command_event){parcel->data, parcel->size};
	return parcel->type == PARCEL_STDERR ? COMMAND_STDERR : COMMAND_STDOUT;
}

int command_write(struct remote_command *command, const void *data, size_t size, struct error *err)
{
	for (size_t sent = 0; sent < size; sent += PARCEL_BYTES)
		if (link_send(&command->link, PARCEL_INPUT, 0, (const char *)data + sent,
			      MIN(size - sent, PARCEL_BYTES), err) < 0)
			return -1;
	return 0;
}

int command_close_input(struct remote_command *command, struct error *err)
{
	return link_send(&command->link, PARCEL_CLOSE_INPUT, 0, NULL, 0, err);
}

int command_signal(struct remote_command *command, int signal, struct error *err)
{
	return link_send(&command->link, PARCEL_SIGNAL, (uint32_t)signal, NULL, 0, err);
}

int command_resize(struct remote_command *command, uint32_t columns, uint32_t rows,
		   struct error *err)
{
	return link_send(&command->link, PARCEL_RESIZE, rows << 16 | columns, NULL, 0, err);
}

/* What was sent may well have ended the command, so its end is as good as DONE. */
int command_sync(struct remote_command *command, struct error *err)
{
	if (link_send(&command->link, PARCEL_SYNC, 0, NULL, 0, err) < 0 && err->code != EPIPE)
		return -1;
	return link_receive(&command->link, NO_DEADLINE, err) < 0 ? -1 : 0;
}

static struct command_summary summarise(struct arena *arena, const struct pairs *fields)
{
	return (struct command_summary){(uint32_t)fields_number(fields, "pid"),
					{.args = fields_each(arena, fields, "arg"),
					 .env = fields_pairs(arena, fields, "env"),
					 .workdir = pairs_get(fields, "workdir"),
					 .tag = pairs_get(fields, "tag"),
					 .unlisted = fields_number(fields, "unlisted")}};
}

int commands_list(struct tenancy *tenancy, command_visitor *visit, void *context, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_LINK struct link link = {0};
	struct text request = tenancy_request(&arena, tenancy);
	struct pairs item;
	int more = ask(&link, tenancy, PARCEL_COMMANDS, &request, &item, err);

	while (more > 0) {
		const struct command_summary summary = summarise(&arena, &item);

		if (visit(context, &summary, err) < 0)
			return -1;
		arena_free(&arena);
		more = link_hear(&link, &arena, &item, err);
	}
	return more;
}

int tenancy_dial(struct tenancy *tenancy, uint16_t port, struct link *use, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);
	struct pairs reply;

	fields_add_number(&request, "port", port);
	tenancy->core->counts.dials++;
	if (ask(use, tenancy, PARCEL_DIAL, &request, &reply, err) < 0)
		return -1;
	if (fd_set_nonblocking(use->fd) < 0)
		return fail_errno(err, "use the connection");
	return fd_take(&use->fd);
}
