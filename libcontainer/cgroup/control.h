/* A cgroup's directories, and the kernel's control files in them. */
#pragma once

#include "cgroup/cgroup.h"

/* Whether a v1 hierarchy carries that controller. */
bool directory_has_controller(const struct cgroup_directory *directory, const char *controller);

/*
 * The container's own directory for a controller, by its v1 name, or NULL. On a v2 host that is
 * the only directory. A NULL controller asks for the v2 hierarchy, which hybrid hosts have too.
 */
const struct cgroup_directory *cgroup_directory(const struct cgroup *cgroup,
						const char *controller);

/* The directory that stands for the whole cgroup: made first, removed last. May be NULL. */
const struct cgroup_directory *cgroup_main_directory(const struct cgroup *cgroup);

/* Whether an errno value says that the cgroup has been removed, or never was. */
bool control_is_gone(int code);

int control_open(const char *directory, const char *file, int flags, struct error *err);
int control_write(const char *directory, const char *file, const char *value, struct error *err);

/* A file that the kernel prints in one piece, without its last newline. Not for lists of pids. */
const char *control_read(struct arena *arena, const char *directory, const char *file,
			 struct error *err);

/* The same from the start of an open file, which also rearms poll(). NULL with errno. */
const char *control_reread(struct arena *arena, int fd);

/* The number after `key` in lines of "KEY NUMBER", or the only one for NULL. "max" is the most. */
bool control_parse_number(const char *text, const char *key, uint64_t *number);

int control_read_number(const char *directory, const char *file, const char *key, uint64_t *number,
			struct error *err);

/* How long a process may take to die or to freeze. */
#define CONTROL_PATIENCE_NS (10 * NS_PER_SECOND)

/* Waits until `key` in a v2 cgroup's cgroup.events has that value. ETIMEDOUT at the deadline. */
int control_await_event(const char *directory, const char *key, uint64_t value, uint64_t deadline,
			struct error *err);
