/*
 * The usher: the root process that forks a clerk (clerk.h) whenever the front asks for one. Like
 * the master, it never sees a request, so neither do the workspaces that its clerks fork.
 *
 * It lives in --workspace-cgroup. So do its clerks, and all that they start: that is how
 * workspaces come to lie outside the service's own cgroup, and outlive it.
 */
#pragma once

#include "serve/common/languages.h"
#include "serve/root/clerk.h"
#include "serve/root/state_directory.h"

/* Forks it, and returns the front's socket to it. It ends when that is closed. */
int usher_start(const struct clerk_plan *plan, const struct state_directory *state,
		const struct languages *languages, struct error *err);
