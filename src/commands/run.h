/* What `restore` shares with `run`. */
#pragma once

#include "checkpoint/subject.h"
#include "commands/command.h"

struct run_options {
	const char *bundle;
	struct workload_options workload;
	bool no_pivot, no_new_keyring, detach, keep, no_subreaper;
};

/* Runs the bundle's program; or with `image`, what is left of an earlier run. As command.run. */
int run_bundle(struct invocation *call, const struct run_options *options,
	       const struct checkpoint_options *image, struct error *err);
