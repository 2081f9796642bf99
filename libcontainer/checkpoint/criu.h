/*
 * CRIU as a child process, which serves one request of its RPC ("criu swrk").
 *
 *     criu_start()  ->  criu_ask()  ->  criu_close()
 */
#pragma once

#include "cgroup/cgroup.h"
#include "checkpoint/protobuf.h"

/* The program: on PATH, or where distributions put it. The error is ENOENT. */
const char *criu_find(struct arena *arena, struct error *err);

struct criu_abilities {
	const char *version;
	bool tracks_memory; /* as a pre-dump needs */
	bool lazy_pages;
};

/*
 * Fails where CRIU is missing, too old, or unable to work on this host. CRIU remembers what it
 * finds out about the kernel, so call this before it first runs inside a container's limits.
 */
int criu_probe(struct arena *arena, struct criu_abilities *abilities, struct error *err);

/* The descriptors that CRIU starts with. */
enum criu_fd {
	CRIU_FD_INPUT,
	CRIU_FD_OUTPUT,
	CRIU_FD_ERRORS,
	CRIU_FD_RPC,
	CRIU_FD_IMAGE,
	CRIU_FD_WORK,
	CRIU_FD_STREAMS, /* three, for the container */
	CRIU_FD_NAMESPACES = CRIU_FD_STREAMS + 3,
	CRIU_FDS = CRIU_FD_NAMESPACES + 8,
};

/* Where CRIU is to run. All zeroes is the caller's own place. */
struct criu_setting {
	const int *enclosure; /* a pidfd: it runs in that process's pid namespace */

	/* Runs in the child. `fds` holds -1 for each enum criu_fd; it fills those that it needs. */
	int (*prepare)(void *context, int fds[CRIU_FDS], struct error *err);
	void *context;
};

struct criu {
	struct arena *arena;
	pid_t pid;
	int rpc;
	int output; /* a file with what it printed outside its log */
};

#define CRIU_NONE ((struct criu){.rpc = -1, .output = -1})

int criu_start(struct arena *arena, const struct criu_setting *setting, struct criu *criu,
	       struct error *err);

/* Hangs up, at which CRIU undoes what it has begun, and waits for its end. */
void criu_close(struct criu *criu);

#define AUTO_CRIU __attribute__((cleanup(criu_close)))

enum criu_request_type { CRIU_DUMP = 1, CRIU_RESTORE = 2, CRIU_PRE_DUMP = 4 };

/* A point at which CRIU waits for us. */
struct criu_event {
	const char *name; /* as its manual names action scripts */
	pid_t pid;	  /* of the first restored process, in CRIU's pid namespace; or 0 */
	int fd;		  /* or -1; the listener may take it */
};

struct criu_request {
	enum criu_request_type type;
	struct text options; /* see rpc_options.h */
	const char *log;     /* the path of the log that those name */

	/* A failure makes CRIU give up, and is the request's error. */
	int (*on_event)(void *context, struct criu_event *event, struct error *err);
	void *context;
};

/* Returns when it is done. Where CRIU fails, the error quotes the decisive lines of its log. */
int criu_ask(struct criu *criu, const struct criu_request *request, struct error *err);
