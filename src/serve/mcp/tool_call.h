/* What each tool is given, and how it answers. tools.json describes the tools to clients. */
#pragma once

#include "serve/api/rates.h"
#include "serve/core/files.h"
#include "serve/mcp/allowance.h"
#include "serve/mcp/excerpt.h"
#include "serve/mcp/jsonrpc.h"

/* What models take of images in one result, before base64. */
#define TOOL_IMAGE_BYTES_MAX ((size_t)3 << 20)

struct tool_caller {
	struct core *core;
	struct allowance *allowance;
	const char *template;  /* of its own workspace; NULL for the default */
	struct bucket *bucket; /* its token's, for --rate */
	size_t charge;	       /* for what this call holds until it is answered */
};

struct tool_call {
	struct arena *arena;
	struct tool_caller *caller;
	const struct json *arguments; /* they fit the tool's schema */
	struct tenancy *tenancy;      /* roused */
	struct json_writer *content;  /* inside the result's array */
	bool failed;		      /* the tool worked, but what it ran did not */
};

/* An error becomes the last piece of content, so that the model can act on it. */
typedef int tool_step(struct tool_call *call, struct error *err);

tool_step tool_run_command, tool_run_code, tool_read_file, tool_write_file, tool_list_files;

/* An argument that is a number, or `fallback` where it is left out. */
double tool_number(const struct tool_call *call, const char *name, double fallback);

/* The argument "timeout". */
uint64_t tool_timeout_ms(const struct tool_call *call);

/* Before the call takes memory for an image of that many bytes. */
int tool_claim_image(struct tool_call *call, size_t size, struct error *err);

void tool_put_text(struct tool_call *call, const struct text *text);
void tool_put_image(struct tool_call *call, const char *type, const char *base64);

/* A program's output, and then its errors under a note. */
struct text tool_join_streams(struct tool_call *call, const struct excerpt *output,
			      const struct excerpt *errors);

/* Adds "[NOTE]" on a line of its own. */
void tool_add_note(struct text *text, const char *note);
