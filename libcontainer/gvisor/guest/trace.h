/*
 * Counting a workload's refused calls and its tasks. gVisor's seccomp has no listeners and its
 * cgroup keeps no peak, so the supervisor traces the workload, which stops only at a refusal, a
 * fork or a signal. Without a tracer, the refused calls fail all the same, with ENOSYS.
 */
#pragma once

long trace_begin(long pid);

/* Reports what a traced task has stopped for, and lets it go on. */
void trace_resume(long pid, int status, int channel);

/* Reports the count of tasks, if that is the highest so far. */
void trace_count_tasks(int channel);
