/* The requests of E2B's service "process.Process", as JSON. */
#pragma once

#include "serve/core/commands.h"
#include "json/schema.h"

struct terminal_size {
	uint32_t columns, rows; /* up to UINT16_MAX */
};

struct terminal_request {
	struct terminal_size size;
};

struct start_request {
	struct {
		const char *program;
		struct strings args;
		struct pairs env;
		const char *workdir;
	} process;
	const struct terminal_request *terminal; /* or NULL */
	const char *tag;
	struct optional_bool takes_input;
};

/* Any request about a command that runs. */
struct process_request {
	struct command_choice choice;
	const struct terminal_request *terminal;
	struct text input;
	int signal;
};

/* A message of StreamInput. With neither, it only keeps the stream alive. */
struct input_event {
	const struct process_request *start, *data;
};

extern const struct json_type start_request_type, process_request_type, input_event_type;
