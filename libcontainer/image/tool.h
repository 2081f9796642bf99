/*
 * Running skopeo or umoci on hostile input. A tool is root of a user namespace, whose ids own
 * nothing of the host's. It sees the host's programs and /etc as any user does, can write to one
 * directory only, and has the capabilities that files need, the filter "strict", and no network
 * unless it asks. It ends with its caller.
 */
#pragma once

#include "base/host.h"
#include "base/text.h"

/* Where a tool finds its directories. */
#define TOOL_INPUT "/input"
#define TOOL_OUTPUT "/output"
#define TOOL_HOME "/home"

/* A file of the caller's that the tool could not read by itself. */
struct tool_file {
	const char *path; /* the tool's */
	struct text contents;
	mode_t mode;
};

struct tool_files {
	LIST_OF(struct tool_file);
};

struct tool {
	const struct host *host;
	int users; /* for the host's root, the user namespace, which idmaps input and output too */
	const char *program; /* the host's path */
	struct strings args;
	struct strings env; /* on top of PATH and HOME */
	struct tool_files files;
	bool has_network;

	const char *input;  /* a file or directory that it may read, or NULL */
	const char *output; /* the directory that it may write to */
	uint64_t limit;	    /* of bytes there */

	const char *progress; /* what to call its work on a terminal, or NULL to show none */
};

/* The path of a program on the caller's PATH. The error names the package of the same name. */
const char *tool_find(struct arena *arena, const char *name, struct error *err);

/*
 * Runs it to its end, and returns the bytes in its output directory. `printed` gets its standard
 * output. The errors include EDQUOT above the limit, ENOSPC before the disk is full, ETIMEDOUT
 * after minutes without progress, and EIO with its last words when the tool itself fails.
 */
int64_t tool_run(const struct tool *tool, struct text *printed, struct error *err);

/* The bytes that may yet be written beside a file, before ENOSPC as above; -1 with that error. */
int64_t tool_room_on_disk(const char *path, struct error *err);
