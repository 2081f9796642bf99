/*
 * A worker: a root process that builds one sandbox, runs one job in it, and ends. A compiler gets a
 * second sandbox. The worker is forked from the master, which never holds a job or a token, so
 * neither does its sandbox's pid 1.
 */
#pragma once

#include "serve/common/languages.h"

struct worker_plan {
	const struct service_config *config;
	const struct language *language;
	bool cold;
	const char *audit_log;
	int spool; /* a directory for the job's output, which would not fit in memory */
	int front; /* a pidfd: the service ends with that process */
};

/* Speaks common/protocol.h on `channel`. Returns the process's exit status. */
int worker_run(const struct worker_plan *plan, int channel);
