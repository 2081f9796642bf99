#include "serve/mcp/tools.h"

#include "serve/core/lifecycle.h"
#include "serve/mcp/catalog.h"

/* A client's own workspace has this key in its metadata, with its template's name. */
#define OWN_KEY "redoubt.mcp"

static const struct {
	const char *name;
	tool_step *step;
} steps[] = {
	{"run_command", tool_run_command}, {"run_code", tool_run_code},
	{"read_file", tool_read_file},	   {"write_file", tool_write_file},
	{"list_files", tool_list_files},
};

static const char *own_mark(const struct tool_caller *caller)
{
	return caller->template ?: TEMPLATE_DEFAULT;
}

/* Held; NULL where it has none. */
static struct tenancy *find_own(const struct tool_caller *caller)
{
	FOR_EACH_TENANCY(tenancy, caller->core)
		if (tenancy_belongs(tenancy, caller->allowance->client) &&
		    text_equal(pairs_get(&tenancy->terms.metadata, OWN_KEY), own_mark(caller)))
			return tenancy_hold(tenancy);
	return NULL;
}

/* The turn keeps calls that come together from making a workspace each. */
static struct tenancy *find_or_make_own(const struct tool_caller *caller, struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&caller->allowance->turn);
	struct pair mark = {OWN_KEY, own_mark(caller)};
	const struct wish wish = {
		.source = caller->template, .auto_resume = true, .metadata = {&mark, 1}};
	struct tenancy *own = find_own(caller);

	if (own)
		return own;
	if (bucket_take(caller->bucket, &caller->core->config->rate, clock_now())) {
		error_set(err, EAGAIN,
			  "this token makes workspaces faster than the service's --rate allows; "
			  "try again later");
		return NULL;
	}
	return tenancy_create(caller->core, caller->allowance->client, &wish, err);
}

/* NULL for the client's own. Models often fill in "" for what they would leave out. */
static const char *named_workspace(const struct tool_call *call)
{
	const char *id = jsonrpc_string(call->arguments, "workspace");

	return id && *id ? id : NULL;
}

static int reset(struct tool_call *call, struct error *err)
{
	const struct tool_caller *caller = call->caller;
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&caller->allowance->turn);
	const char *id = named_workspace(call);
	AUTO_RELEASE struct tenancy *tenancy =
		id ? core_find(caller->core, caller->allowance->client, id, err) : find_own(caller);
	struct text text = {.arena = call->arena};

	if (tenancy ? tenancy_delete(tenancy, err) < 0 : id != NULL)
		return -1;
	text_add(&text,
		 id ? "That workspace is gone." : "The next call starts in a new workspace.");
	tool_put_text(call, &text);
	return 0;
}

static int use_workspace(tool_step *step, struct tool_call *call, struct error *err)
{
	const struct tool_caller *caller = call->caller;
	const char *id = named_workspace(call);
	AUTO_RELEASE struct tenancy *tenancy =
		id ? core_find(caller->core, caller->allowance->client, id, err)
		   : find_or_make_own(caller, err);

	if (!tenancy || tenancy_rouse(tenancy, err) < 0)
		return -1;
	call->tenancy = tenancy;
	return step(call, err);
}

static int run_tool(const char *name, struct tool_call *call, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (text_equal(steps[i].name, name))
			return use_workspace(steps[i].step, call, err);
	return reset(call, err);
}

int tools_call(struct tool_caller *caller, const struct jsonrpc_request *request,
	       struct json_writer *out, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct json *schema = catalog_schema(catalog_load(&arena), request->name);
	struct tool_call call = {&arena, caller, json_member(request->params, "arguments"),
				 .content = out};

	if (!schema)
		return fail_code(err, JSONRPC_INVALID_PARAMS, "Unknown tool: %.100s",
				 request->name ?: "");
	if (call.arguments && call.arguments->kind != JSON_OBJECT &&
	    call.arguments->kind != JSON_NULL)
		return fail_code(err, JSONRPC_INVALID_PARAMS, "the arguments must be an object");
	caller->core->counts.tool_calls++;
	json_open_array(out, "content");
	if (catalog_check(schema, call.arguments, err) < 0 ||
	    run_tool(request->name, &call, err) < 0) {
		tool_put_text(&call,
			      &(struct text){.data = err->text, .length = strlen(err->text)});
		call.failed = true;
	}
	json_close_array(out);
	json_put_bool(out, "isError", call.failed);
	return 0;
}
