/* One call to an interpreter, for contexts.c. The caller has the context's turn (turns.h). */
#pragma once

#include "serve/interpreter/contexts.h"
#include "serve/interpreter/turns.h"

/* The code of the error for an interpreter that has ended. Its text says how. */
#define INTERPRETER_ENDED EOWNERDEAD

struct interpreter {
	struct remote_command command; /* started, or joined with hearing */
	const char *id;
	bool is_new; /* this call has started it */
};

/* Waits for the turn, within the request's deadline. */
int running_await(struct turn *turn, const struct code_request *request, struct error *err);

/*
 * Greets it, and runs the request's code, if that is not NULL. An interpreter that ends meanwhile
 * is an error, which the listener has been told of as an event if the code had begun: *begun says
 * so. After any other failure the code is interrupted, and the next call waits for that.
 */
int running_call(struct interpreter *interpreter, const struct code_request *request, bool *begun,
		 struct error *err);

/* To the interpreter and all that it has started, as a terminal would. */
void running_signal(struct remote_command *command, int signal);
