/*
 * Programs in a workspace, and connections to its ports; see core.h. A workspace that rests is
 * the error PAUSED_WORKSPACE: call tenancy_rouse() of lifecycle.h first.
 *
 * Output that is not taken holds the program up, as a pipe does. While nobody hears a command that
 * lasts, its output is thrown away.
 */
#pragma once

#include "serve/core/core.h"

struct command_plan {
	struct strings args;
	struct pairs env;    /* on top of the workspace's */
	bool plain_env;	     /* ...or without that */
	const char *user;    /* NULL for the workspace's default */
	const char *workdir; /* absolute; see files_resolve() */
	uint64_t timeout_ms; /* then it is killed, with all that it started; 0 for none */

	bool takes_input; /* else its input is empty */
	bool terminal;
	uint32_t columns, rows;

	/* It runs on when it is closed or the service ends, and can be joined. Else it is killed.
	 */
	bool lasts;
	const char *tag; /* to join it by, or NULL */
	bool unlisted;	 /* it is the service's own, and not the client's */
};

/* All zeroes is a closed one: "AUTO_COMMAND struct remote_command command = {0};". */
struct remote_command {
	struct link link;
	struct tenancy *tenancy;
	uint32_t pid; /* as the workspace sees it */
	bool terminal;
};

void command_close(struct remote_command *command);
#define AUTO_COMMAND __attribute__((cleanup(command_close)))

/* A missing user or directory is the error ENOENT. A program that cannot be run ends with 127. */
int command_start(struct remote_command *command, struct tenancy *tenancy,
		  const struct command_plan *plan, struct error *err);

struct command_choice {
	uint32_t pid;
	const char *tag; /* instead of the pid */
	bool hears;	 /* its output from now on; without this, only its end */
};

/* The error is UNKNOWN_COMMAND where none that lasts is running. */
int command_join(struct remote_command *command, struct tenancy *tenancy,
		 const struct command_choice *choice, struct error *err);

enum command_news { COMMAND_QUIET, COMMAND_STDOUT, COMMAND_STDERR, COMMAND_ENDED };

struct command_event {
	const char *data; /* valid until the next call; a terminal's is COMMAND_STDOUT */
	size_t size;	  /* at most PARCEL_BYTES */
	int wait_status;
	enum verdict verdict;
};

/*
 * Returns the news, which is COMMAND_QUIET at the deadline, or -1. A command that has ended because
 * its workspace has is the error UNKNOWN_WORKSPACE.
 */
int command_next(struct remote_command *command, uint64_t deadline, struct command_event *event,
		 struct error *err);

/*
 * These take effect in their order. A write waits while the program does not read, and takes no
 * output meanwhile. The error is EPIPE once the command has ended; command_next() then says how.
 */
int command_write(struct remote_command *command, const void *data, size_t size, struct error *err);
int command_close_input(struct remote_command *command, struct error *err);
int command_signal(struct remote_command *command, int signal, struct error *err);
int command_resize(struct remote_command *command, uint32_t columns, uint32_t rows,
		   struct error *err);

/* For one that was joined without hearing: waits until those have taken effect, or have failed. */
int command_sync(struct remote_command *command, struct error *err);

struct command_summary {
	uint32_t pid;
	struct command_plan plan; /* its args, own variables, workdir, tag and `unlisted` */
};

/* Calls `visit`, which may wait, for each that lasts. The first to fail ends the walk. */
typedef int command_visitor(void *context, const struct command_summary *summary,
			    struct error *err);
int commands_list(struct tenancy *tenancy, command_visitor *visit, void *context,
		  struct error *err);

/*
 * Returns a non-blocking TCP connection to a port of the workspace's loopback. It counts as use of
 * the workspace until `use`, which must be all zeroes, is closed.
 */
int tenancy_dial(struct tenancy *tenancy, uint16_t port, struct link *use, struct error *err);
