/*
 * A workspace's files; see core.h. Each operation is a command (commands.h) of the program in
 * inside/, so it has the rights of one of the workspace's users, and sees only what that user sees.
 *
 * A relative path, or one with "~", starts at the user's home. Errors have the codes that the
 * system calls gave, such as ENOENT, EEXIST, EISDIR, EACCES or ENOSPC. An unknown user is
 * UNKNOWN_USER.
 */
#pragma once

#include "serve/core/commands.h"
#include "serve/inside/inside.h"

#define UNKNOWN_USER ENOKEY

/* Whose files, and with whose rights. A NULL user is the workspace's default. */
struct file_access {
	struct tenancy *tenancy;
	const char *user;
};

/* No string is NULL, but for `target`. */
struct file_entry {
	const char *path; /* absolute */
	uint32_t mode;	  /* with its type; 0 for a file that is no longer there */
	uint64_t size;
	uint64_t modified_ms;
	const char *owner, *group;
	const char *target;    /* of a symbolic link: absolute, unless it leads nowhere */
	uint32_t target_mode;  /* or 0 */
	struct pairs metadata; /* its attributes below "user.e2b." */

	enum file_change change; /* for a watch */
	const char *name;	 /* below the directory that is watched */
};

/* A path as an absolute one, for a command's directory. NULL is the user's home. */
const char *files_resolve(struct arena *arena, struct file_access access, const char *path,
			  struct error *err);

int files_stat(struct arena *arena, struct file_access access, const char *path,
	       struct file_entry *entry, struct error *err);

/* These two make the missing parents too. A directory that is there is the error EEXIST. */
int files_make_directory(struct arena *arena, struct file_access access, const char *path,
			 struct file_entry *entry, struct error *err);
int files_move(struct arena *arena, struct file_access access, const char *from, const char *to,
	       struct file_entry *entry, struct error *err);

/* A file or a whole tree. One that is missing is no error. */
int files_remove(struct file_access access, const char *path, struct error *err);

/* Gives a new workspace its default user, where its image has none of that name. */
int files_add_user(struct tenancy *tenancy, struct error *err);

/* An operation of many steps: "AUTO_TRANSFER struct transfer transfer = {0};". */
struct transfer {
	struct remote_command command;
	struct command_event output; /* what has come, and is not taken yet */
	struct arena arena;	     /* of the record that is coming, or the last entry */
	struct text record;
	struct file_entry entry; /* valid until the next step */
};

void transfer_close(struct transfer *transfer);
#define AUTO_TRANSFER __attribute__((cleanup(transfer_close)))

/* Each gives the entry of `path` itself. A list is sorted, with a directory before its contents. */
int files_list(struct transfer *transfer, struct file_access access, const char *path,
	       uint32_t depth, struct error *err);
int files_watch(struct transfer *transfer, struct file_access access, const char *path,
		bool recursive, struct error *err);
int files_read(struct transfer *transfer, struct file_access access, const char *path,
	       struct error *err);

/* For a list or a watch. Returns 1 with an entry, or 0 at the end. The deadline is ETIMEDOUT. */
int transfer_next(struct transfer *transfer, uint64_t deadline, struct error *err);

/* For a read. Returns how many bytes are at *data until the next step, 0 at the end, or -1. */
ssize_t transfer_read(struct transfer *transfer, const char **data, struct error *err);

/*
 * Makes or replaces a file, and makes its missing parents. The file is not touched until
 * transfer_finish(), which gives its entry. `metadata` may be NULL.
 */
int files_write(struct transfer *transfer, struct file_access access, const char *path,
		const struct pairs *metadata, struct error *err);
int transfer_write(struct transfer *transfer, const void *data, size_t size, struct error *err);
int transfer_finish(struct transfer *transfer, struct error *err);

/* Reads a record of inside.h: an entry, or the error that it tells of. */
int file_entry_parse(struct arena *arena, const char *data, size_t size, struct file_entry *entry,
		     struct error *err);
