/* What the caller gives a process that is about to run in a container, and what it gets back. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "layer/terms.h"

/* The code of the error where another kernel has run nothing, as when it is about to end. */
#define KERNEL_TAKES_NO_PROCESS ESHUTDOWN

struct workload_options {
	const int *stdio;	    /* three descriptors; NULL passes on the caller's own */
	uint32_t extra_fds;	    /* how many from 3 up are passed on too */
	const char *console_socket; /* gets the terminal's master; else the caller does */
	const char *pidfd_socket;
	const char *pid_file;
	bool dies_with_caller;
	bool report_root;
	bool has_proxy;	     /* one is going to listen on its loopback: see `network` below */
	bool report_denials; /* the keeper counts the calls that the filter refuses */

	struct guest_count *count; /* shared memory, for another kernel: see backend.h; or NULL */
	const int *denials_file;   /* a memfd in which it counts this process's too; or NULL */

	/* On another kernel, in place of a program: join the socket on stdin to this port, if not
	 * 0. */
	uint16_t relayed_port;

	/* A program that cannot be executed is no error of the launch, but exits with 126 or 127.
	 */
	bool fails_as_program;

	/*
	 * With that: pid 1 stays behind to reap orphans and pass signals on, and the program runs
	 * as an ordinary process below it.
	 */
	bool under_reaper;
};

/* Descriptors are -1 where they do not apply. */
struct workload {
	pid_t pid; /* the caller's child */
	int pidfd;
	int terminal;		 /* the master */
	int denials;		 /* the filter's listener, until the keeper has it */
	int root;		 /* the container's "/", for report_root */
	int network;		 /* its network namespace, for has_proxy */
	int handed[HOLD_MOUNTS]; /* mounts for the hold on an engine's layer */
	int channel;		 /* launch's own */
	uint64_t peak_rss_bytes; /* after workload_wait(): of it, or of a descendant that was reaped
				  */
};

#define WORKLOAD_NONE                                                                              \
	((struct workload){.pidfd = -1,                                                            \
			   .terminal = -1,                                                         \
			   .denials = -1,                                                          \
			   .root = -1,                                                             \
			   .network = -1,                                                          \
			   .handed = {-1, -1},                                                     \
			   .channel = -1})

/* Lets a process that is ready exec, and waits until it has. */
int workload_release(struct workload *workload, struct error *err);

/* Kills and reaps it, if it is there. One that is frozen or stuck is left after some seconds. */
void workload_abort(struct workload *workload);

/* For a subreaper: reaps those of its other children that have ended. */
void workload_reap_others(const struct workload *workload);

/*
 * As process_await_end(). A pid 1 ends only when all others in its namespace have been reaped, and
 * one that a hook left there may have fallen to us, so a subreaper reaps its orphans meanwhile.
 */
int workload_await_end(const struct workload *workload, uint64_t deadline);

/* Waits for it to end and reaps it. Returns the program's wait status, or -1 with errno. */
int workload_wait(struct workload *workload);

void workload_close(struct workload *workload);
