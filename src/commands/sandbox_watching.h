/* What `sandbox` and `workspace exec` do alike around an execution. */
#pragma once

#include "commands/sandbox_result.h"

enum { STATUS_OUR_FAILURE = 125 };

/* Returns a signalfd for the signals that go to the program, and with a terminal SIGWINCH. */
int watching_catch_signals(bool has_terminal, struct error *err);

/* Holds a line of ours. It follows the program's own stderr, and so cannot keep us waiting. */
void watching_tell(struct execution *execution, const char *message);

/* Holds a line for each thing that ended the program, or may be why it failed. */
void watching_explain(struct execution *execution, bool in_workspace);

/* Writes the result, passes on the output, and returns the exit status. */
int watching_hand_over(struct execution *execution, struct interruptions interruptions,
		       const struct result_target *target, bool complete);
