/* Attends a process for `run` and `exec` without --detach: signals, its terminal, its output. */
#pragma once

#include <termios.h>

#include "base/arena.h"
#include "launch/relay.h"
#include "launch/workload.h"

struct foreground {
	int stdio[3];	      /* for the workload: ours, or pipes to the relays */
	struct relay *relays; /* three: its input, output and errors */
	int signals;
	int notify;	   /* see notify.h; -1 for none */
	int host_terminal; /* or -1 */
	struct termios saved_modes;
};

/* Restores the terminal. All zeroes is a foreground that was never prepared. */
void foreground_close(struct foreground *foreground);

#define AUTO_FOREGROUND __attribute__((cleanup(foreground_close)))

/*
 * Before the launch: holds signals back, and points options->stdio at what the process may have.
 * A file or a terminal of the host's is never among that, but goes through a pipe.
 */
int foreground_prepare(struct arena *arena, struct foreground *foreground, bool has_terminal,
		       bool subreaper, struct workload_options *options, struct error *err);

/* After the launch: connects the workload's terminal, if it has one, to ours. */
int foreground_attach(struct foreground *foreground, struct workload *workload, struct error *err);

/* Returns when the workload has ended. It is the caller's to reap. */
int foreground_attend(struct foreground *foreground, const struct workload *workload,
		      struct error *err);

/* Passes on its last output. */
void foreground_finish(struct foreground *foreground);
