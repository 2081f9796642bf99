/*
 * The master: the root process that forks a worker whenever the front asks for one, and passes
 * SIGTERM on. It sees no job, no token and no byte of HTTP.
 */
#pragma once

#include <signal.h>

#include "serve/common/languages.h"

struct master_plan {
	const struct service_config *config;
	const struct languages *languages;
	const char *audit_log;
	const char *address; /* to announce */
	int spool;	     /* see struct worker_plan */
	int lock;	     /* the state's, which workers must not keep */
	int channel;	     /* to the front */
	pid_t front;
};

/* Blocks the signals that the master reads, and those that no process of ours should die of. */
int master_block_signals(struct error *err);

/* Returns once the front and every worker have ended: 0 after a drain, else -1. */
int master_run(const struct master_plan *plan, struct error *err);
