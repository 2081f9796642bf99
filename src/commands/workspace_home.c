/* Which workspaces a call is about, and what it needs before it runs anything in them. */
#include "cgroup/user_scope.h"
#include "commands/workspace.h"

int workspaces_of_call(struct invocation *call, struct workspaces *all, struct error *err)
{
	return workspaces_init(&call->runtime, call->root_was_given ? call->runtime.root : NULL,
			       all, err);
}

int workspaces_to_run(struct invocation *call, struct workspaces *all, struct error *err)
{
	if (runtime_protect_binary(&call->runtime, true, err) < 0 ||
	    workspaces_of_call(call, all, err) < 0)
		return -1;
	return user_scope_enter(&call->runtime.host, err);
}
