/*
 * Contexts: interpreters that stay in a workspace, and keep their variables from one piece of code
 * to the next. Each is a command that lasts (core/commands.h), so the front stores nothing about
 * them, and they outlive it. The workspace must be awake. Any function here may wait.
 *
 * Each language has a default context, whose id is the language's name, and which starts when it is
 * first used. A context runs one piece of code at a time, in the order of the calls.
 *
 *     contexts.c    finds, starts and ends them
 *     running.c     one call, from its greeting to its end or its interruption
 *     turns.c       the order of the calls
 *     replies.c     tells an interpreter's records from its code's output
 *     kernel.*      the interpreters' side, in the workspace
 */
#pragma once

#include "serve/core/commands.h"
#include "json/value.h"

/* The code of the error for an id that the workspace has no context of. */
#define UNKNOWN_CONTEXT UNKNOWN_COMMAND

struct context {
	const char *id;
	const char *language; /* "python" or "javascript" */
	const char *workdir;
};

struct contexts {
	LIST_OF(struct context);
};

enum code_news {
	CODE_BEGUN, /* always the first; the request's code and variables are not read again */
	CODE_STDOUT,
	CODE_STDERR,

	/*
	 * A value or a display: {"is_main_result", "text", and any of "html", "markdown", "svg",
	 * "latex", "json", "data"; "png", "jpeg" and "pdf" in base64}.
	 */
	CODE_RESULT,
	CODE_ERROR, /* {"name", "value", "traceback"}; also where the interpreter died */
	CODE_COUNT, /* {"execution_count"} */
};

/* Valid during the call that is told of it. */
struct code_event {
	enum code_news news;
	const char *text; /* output, which ends with a whole character but need not be UTF-8 */
	size_t size;
	const struct json *object; /* The workspace wrote it: any member may be missing or odd. */
};

struct code_request {
	const char *context;  /* an id; or NULL for the default one of... */
	const char *language; /* ...this, which may also be "py" or "js"; NULL is Python */
	const char *code;
	size_t size;
	struct pairs env;  /* for this code alone */
	uint64_t deadline; /* or NO_DEADLINE */

	int (*hear)(void *listener, const struct code_event *event, struct error *err);
	void *listener;

	/* Called after each few seconds without an event, also before the first; or NULL. */
	int (*idle)(void *listener, struct error *err);
};

/*
 * Runs the code to its end. What it raises is an event, and no failure. At the deadline
 * (ETIMEDOUT), when the fiber is cancelled or when `hear` fails, the code is interrupted, and its
 * context stays. An unknown language is the error EINVAL, and one that the workspace lacks ENOENT.
 */
int context_run(struct tenancy *tenancy, const struct code_request *request, struct error *err);

/* Starts one. The language and the directory may be NULL. All three are then set, in the arena. */
int context_create(struct arena *arena, struct tenancy *tenancy, struct context *context,
		   struct error *err);

/* The default ones come first, whether they run or not. */
int contexts_list(struct arena *arena, struct tenancy *tenancy, struct contexts *contexts,
		  struct error *err);

/* Both end the code that runs in it. A default context that is removed starts afresh when used. */
int context_restart(struct tenancy *tenancy, const char *id, struct error *err);
int context_remove(struct tenancy *tenancy, const char *id, struct error *err);
