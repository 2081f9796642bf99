#include "serve/e2b/process_messages.h"

#include <signal.h>

#include "serve/e2b/rpc.h"

static const struct json_type side_type = JSON_INTEGER(uint32_t, 0, UINT16_MAX);
static const struct json_field size_fields[] = {
	JSON_FIELD(struct terminal_size, columns, "cols", side_type),
	JSON_FIELD(struct terminal_size, rows, "rows", side_type),
	{0},
};
static const struct json_type size_type = JSON_STRUCT(struct terminal_size, size_fields);
static const struct json_field terminal_fields[] = {
	JSON_FIELD(struct terminal_request, size, "size", size_type),
	{0},
};
static const struct json_type terminal_type = JSON_STRUCT(struct terminal_request, terminal_fields);
static const struct json_type any_terminal_type = JSON_POINTER(terminal_type);

typedef __typeof__(((struct start_request *)0)->process) process_config;
static const struct json_field config_fields[] = {
	JSON_FIELD(process_config, program, "cmd", json_string, JSON_REQUIRED),
	JSON_FIELD(process_config, args, "args", json_strings),
	JSON_FIELD(process_config, env, "envs", json_pairs),
	JSON_FIELD(process_config, workdir, "cwd", json_string),
	{0},
};
static const struct json_type config_type = JSON_STRUCT(process_config, config_fields);
static const struct json_field start_fields[] = {
	JSON_FIELD(struct start_request, process, "process", config_type, JSON_REQUIRED),
	JSON_FIELD(struct start_request, terminal, "pty", any_terminal_type),
	JSON_FIELD(struct start_request, tag, "tag", json_string),
	JSON_FIELD(struct start_request, takes_input, "stdin", json_optional_bool),
	{0},
};
const struct json_type start_request_type = JSON_STRUCT(struct start_request, start_fields);

static const struct json_field choice_fields[] = {
	JSON_FIELD(struct command_choice, pid, "pid", json_u32),
	JSON_FIELD(struct command_choice, tag, "tag", json_string),
	{0},
};
static const struct json_type choice_type = JSON_STRUCT(struct command_choice, choice_fields);

/* A command has one input, so either member is read into the whole. */
static const struct json_field input_fields[] = {
	{"stdin", &rpc_bytes, 0, sizeof(struct text)},
	{"pty", &rpc_bytes, 0, sizeof(struct text)},
	{0},
};
static const struct json_type input_type = JSON_STRUCT(struct text, input_fields);

static const struct named_value signal_names[] = {
	{"SIGNAL_SIGKILL", SIGKILL}, {"SIGNAL_SIGTERM", SIGTERM}, {0}};
static const struct json_type signal_type = JSON_ENUM("signal", signal_names);

static const struct json_field request_fields[] = {
	JSON_FIELD(struct process_request, choice, "process", choice_type),
	JSON_FIELD(struct process_request, terminal, "pty", any_terminal_type),
	JSON_FIELD(struct process_request, input, "input", input_type),
	JSON_FIELD(struct process_request, signal, "signal", signal_type),
	{0},
};
const struct json_type process_request_type = JSON_STRUCT(struct process_request, request_fields);
static const struct json_type any_request_type = JSON_POINTER(process_request_type);

static const struct json_field event_fields[] = {
	JSON_FIELD(struct input_event, start, "start", any_request_type),
	JSON_FIELD(struct input_event, data, "data", any_request_type),
	{0},
};
const struct json_type input_event_type = JSON_STRUCT(struct input_event, event_fields);
