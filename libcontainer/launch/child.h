/* The launched process's side, from the clone to the exec. Only this folder includes it. */
#pragma once

#include "launch/launch.h"

/*
 * Clones the process, through a short-lived one where namespaces must be joined first. Returns the
 * pid of the caller's child; *indirect says that it is the short-lived one, which sends SPAWNED.
 */
pid_t child_spawn(const struct launch *launch, const struct cgroup_entry *entry,
		  const int channel[2], bool *indirect, struct error *err);

/* Runs the steps of the first process or of a later one, and then the program. */
_Noreturn void child_run(const struct launch *launch, const struct cgroup_entry *entry, int channel,
			 bool indirect);

/* From now on, this process's log and its running out of memory go to the channel. */
void child_report_to(int channel);

/* Sends the error to whoever waits for this process, and exits. */
_Noreturn void child_fail(const struct error *err);

/* Whether the child stops once its mounts are made, for the runtime's hooks and devices. */
bool launch_pauses_when_mounted(const struct spec *spec);
