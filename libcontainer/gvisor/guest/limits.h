/*
 * The container's limits, as gVisor's cgroups show them. Its own check of pids.max lets most forks
 * pass, so that file only holds the limit on tasks, and RLIMIT_NPROC enforces it.
 */
#pragma once

/* 0 for none. */
long limits_most_tasks(void);
long limits_current_tasks(void);

/* Writes each pair's second string to the file that its first names. Processes follow suit. */
long limits_change(const char *const *pairs);

/* Holds this process and its descendants to the limit, of which `uncounted` tasks are taken. */
long limits_bind(long uncounted);
