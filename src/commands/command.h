/* A command of the program `redoubt`. Each is one file here, and one row in commands.c. */
#pragma once

#include "cli/flags.h"
#include "container/container.h"

struct invocation {
	struct arena *arena;
	struct runtime runtime;
	char **argv;		 /* the program's own, whole */
	const char *program;	 /* the last part of its name */
	const char *policy_flag; /* or NULL */
	bool root_was_given;
	struct strings args; /* what is not a flag, after the command's name */
	void *options;	     /* the command's flags; zeroes where they were not given */
};

#define ANY_NUMBER SIZE_MAX

struct command {
	const char *name;
	const char *arguments; /* for help: "ID [SIGNAL]" */
	const char *summary;
	const struct flag *flags;
	size_t options_size;
	enum flag_order order;
	size_t least_args, most_args;
	bool parsed_output;	     /* callers parse stdout and stderr together */
	int failure_status;	     /* 0 stands for 1 */
	bool usage_is_plain_failure; /* a wrong flag gives 1 all the same */
	const char *failure_prefix;  /* or NULL */

	/* In place of all that: the commands that the next word chooses from. Ends with NULL. */
	const struct command *const *verbs;

	/* For a command that needs another program: fails without that, and so does its help. */
	int (*check_support)(struct arena *arena, struct error *err);

	/* Returns the exit status, or -1 with the error. */
	int (*run)(struct invocation *call, struct error *err);
};

/* Ends with NULL. */
extern const struct command *const commands[];

/* The command of that name in such a list, or NULL. */
const struct command *command_find(const struct command *const *list, const char *name);

/*
 * The policy for this call: by --policy, the program's name or the settings. Also gives the
 * runtime the settings' audit log, where --audit-log named none.
 */
int invocation_policy(struct invocation *call, struct policy *policy, struct error *err);

/* Opens the container that the first argument names. A damaged record is an error. */
int invocation_container(struct invocation *call, enum container_access access,
			 struct container *container, struct error *err);

/* A path of the command line, made absolute. NULL is the working directory. */
const char *invocation_path(struct invocation *call, const char *path, struct error *err);

/* Reads --format: 1 for "json", 0 for `other` or NULL. */
int format_is_json(const char *format, const char *other, struct error *err);

/* Prints the document and a newline. main() checks that stdout took it all. */
void print_json(const struct json_writer *out);
