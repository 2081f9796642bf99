#include "serve/interpreter/contexts.h"

#include <signal.h>

#include "serve/core/files.h"
#include "serve/interpreter/running.h"

/* A context's command has this and its id as its tag. An id is "LANGUAGE" or "LANGUAGE-RANDOM". */
#define TAG "context:"
#define ID_RANDOM_LENGTH 16
#define KILL_PERIOD (500 * NS_PER_MS)

/* The code gets no input, and whatever it does to its streams, the interpreter keeps its own. */
#define LAUNCHER "exec \"$@\" 3<&0 4>&1 5>&2 </dev/null"

static const struct dialect {
	const char *name, *alias;
	const char *program, *kernel;
} dialects[] = {
	{"python", "py", "python3", INSIDE_DIRECTORY "/kernel.py"},
	{"javascript", "js", "node", INSIDE_DIRECTORY "/kernel.cjs"},
};

static const struct dialect *dialect_named(const char *name, struct error *err)
{
	for (const struct dialect *row = dialects; row < dialects + ARRAY_SIZE(dialects); row++)
		if (!name || strcasecmp(name, row->name) == 0 || strcasecmp(name, row->alias) == 0)
			return row;
	error_set(err, EINVAL, "unknown language \"%.64s\": expected python or javascript", name);
	return NULL;
}

static const struct dialect *dialect_of(const char *id)
{
	for (const struct dialect *row = dialects; row < dialects + ARRAY_SIZE(dialects); row++) {
		const char *rest = text_after(id, row->name);

		if (rest && (!*rest || *rest == '-'))
			return row;
	}
	return NULL;
}

static bool is_default(const struct context *context)
{
	return text_equal(context->id, context->language);
}

struct listing {
	struct arena *arena;
	struct contexts *contexts;
};

static int add_to_list(void *argument, const struct command_summary *summary, struct error *err)
{
	const struct listing *listing = argument;
	const struct command_plan *plan = &summary->plan;
	const char *id = plan->unlisted && plan->tag ? text_after(plan->tag, TAG) : NULL;
	const struct dialect *dialect = id ? dialect_of(id) : NULL;

	(void)err;
	if (dialect && plan->workdir && !text_equal(id, dialect->name))
		*list_add(listing->arena, listing->contexts) =
			(struct context){arena_strdup(listing->arena, id), dialect->name,
					 arena_strdup(listing->arena, plan->workdir)};
	return 0;
}

int contexts_list(struct arena *arena, struct tenancy *tenancy, struct contexts *contexts,
		  struct error *err)
{
	const char *home = files_resolve(arena, (struct file_access){tenancy}, NULL, err);

	if (!home)
		return -1;
	*contexts = (struct contexts){0};
	for (const struct dialect *row = dialects; row < dialects + ARRAY_SIZE(dialects); row++)
		*list_add(arena, contexts) = (struct context){row->name, row->name, home};
	return commands_list(tenancy, add_to_list, &(struct listing){arena, contexts}, err);
}

/* A default one's directory is left NULL. */
static int find(struct arena *arena, struct tenancy *tenancy, const char *id,
		struct context *context, struct error *err)
{
	const struct dialect *dialect = dialect_of(id);
	struct contexts all = {0};

	if (dialect && text_equal(id, dialect->name))
		*list_add(arena, &all) = (struct context){dialect->name, dialect->name};
	else if (commands_list(tenancy, add_to_list, &(struct listing){arena, &all}, err) < 0)
		return -1;
	FOR_EACH(candidate, &all) {
		if (text_equal(candidate->id, id)) {
			*context = *candidate;
			return 0;
		}
	}
	return fail_code(err, UNKNOWN_CONTEXT, "the context \"%.64s\" was not found", id);
}

static int start(struct arena *arena, struct tenancy *tenancy, const struct context *context,
		 struct interpreter *interpreter, struct error *err)
{
	const struct dialect *dialect = dialect_of(context->id);
	const char *args[] = {"/bin/sh", "-c", LAUNCHER, "sh", dialect->program, dialect->kernel};
	const struct command_plan plan = {
		.args = {args, ARRAY_SIZE(args)},
		.workdir =
			context->workdir
				?: files_resolve(arena, (struct file_access){tenancy}, NULL, err),
		.takes_input = true,
		.lasts = true,
		.tag = arena_printf(arena, TAG "%s", context->id),
		.unlisted = true,
	};

	command_close(&interpreter->command);
	*interpreter = (struct interpreter){.id = context->id, .is_new = true};
	return plan.workdir ? command_start(&interpreter->command, tenancy, &plan, err) : -1;
}

/* Returns once it is ready. One that was started stays, even if its client goes meanwhile. */
static int start_ready(struct arena *arena, struct tenancy *tenancy, const struct context *context,
		       struct error *err)
{
	struct interpreter interpreter = {0};
	bool begun = false;
	int result = start(arena, tenancy, context, &interpreter, err);

	if (result == 0)
		result = running_call(&interpreter, &(struct code_request){.deadline = NO_DEADLINE},
				      &begun, err);
	command_close(&interpreter.command);
	return result;
}

static int join(struct arena *arena, struct tenancy *tenancy, const char *id, bool hears,
		struct remote_command *command, struct error *err)
{
	const struct command_choice choice = {.tag = arena_printf(arena, TAG "%s", id),
					      .hears = hears};

	return command_join(command, tenancy, &choice, err);
}

/* A default one starts when it is next used. Any other would be gone, so it starts again now. */
static int call(struct arena *arena, struct tenancy *tenancy, const struct context *context,
		const struct code_request *request, struct error *err)
{
	struct interpreter interpreter = {.id = context->id};
	int result = join(arena, tenancy, context->id, true, &interpreter.command, err);
	bool begun = false;
	struct error ignored;

	if (result < 0 && err->code == UNKNOWN_COMMAND)
		result = start(arena, tenancy, context, &interpreter, err);
	if (result == 0)
		result = running_call(&interpreter, request, &begun, err);
	if (result < 0 && err->code == INTERPRETER_ENDED) {
		if (!is_default(context))
			start(arena, tenancy, context, &interpreter, &ignored);
		result = begun ? 0 : -1;
	}
	command_close(&interpreter.command);
	return result;
}

int context_run(struct tenancy *tenancy, const struct code_request *request, struct error *err)
{
	const struct dialect *dialect = dialect_named(request->language, err);
	AUTO_FREE struct arena arena = {0};
	AUTO_TURN struct turn turn = {0};
	struct context context;

	if (!dialect || environment_check(&request->env, err) < 0)
		return -1;
	turn_ask(&turn, tenancy, arena_strdup(&arena, request->context ?: dialect->name), false);
	if (running_await(&turn, request, err) < 0 ||
	    find(&arena, tenancy, turn.name, &context, err) < 0)
		return -1;
	return call(&arena, tenancy, &context, request, err);
}

int context_create(struct arena *arena, struct tenancy *tenancy, struct context *context,
		   struct error *err)
{
	const struct dialect *dialect = dialect_named(context->language, err);
	const char *workdir =
		dialect ? files_resolve(arena, (struct file_access){tenancy}, context->workdir, err)
			: NULL;
	AUTO_TURN struct turn turn = {0};

	if (!workdir)
		return -1;
	*context = (struct context){arena_printf(arena, "%s-%.*s", dialect->name, ID_RANDOM_LENGTH,
						 core_new_secret(arena)),
				    dialect->name, workdir};
	turn_ask(&turn, tenancy, context->id, false);
	return start_ready(arena, tenancy, context, err);
}

/* With `awaits`, returns only once it has ended. One that does not run is no failure. */
static int kill_interpreter(struct tenancy *tenancy, const char *id, bool awaits, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_COMMAND struct remote_command command = {0};
	struct command_event event;

	if (join(&arena, tenancy, id, false, &command, err) < 0)
		return err->code == UNKNOWN_COMMAND ? 0 : -1;
	running_signal(&command, SIGKILL);
	if (awaits && command_next(&command, NO_DEADLINE, &event, err) < 0 && err->code != EPIPE)
		return -1;
	return 0;
}

/* The call that has the turn may be just starting the interpreter, or may start it again. */
static int replace(struct tenancy *tenancy, const char *id, bool restarts, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_TURN struct turn turn = {0};
	struct context context;
	int has_turn;

	if (find(&arena, tenancy, id, &context, err) < 0)
		return -1;
	turn_ask(&turn, tenancy, context.id, true);
	for (uint64_t deadline = 0; (has_turn = turn_await(&turn, deadline, err)) == 0;
	     deadline = deadline_after(KILL_PERIOD))
		if (kill_interpreter(tenancy, id, false, err) < 0)
			return -1;
	if (has_turn < 0 || kill_interpreter(tenancy, id, true, err) < 0)
		return -1;
	return restarts ? start_ready(&arena, tenancy, &context, err) : 0;
}

int context_restart(struct tenancy *tenancy, const char *id, struct error *err)
{
	return replace(tenancy, id, true, err);
}

int context_remove(struct tenancy *tenancy, const char *id, struct error *err)
{
	return replace(tenancy, id, false, err);
}
