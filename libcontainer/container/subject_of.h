/* A container as checkpoint/ sees one. For `checkpoint` and `restore` alone. */
#pragma once

#include "checkpoint/subject.h"
#include "container/container.h"

/* From the blueprint, without a process. The error is EPERM where the policy allows neither. */
int subject_of(struct container *container, struct subject *subject, struct error *err);

/* Adds its first process. `proc` is from procfs_open(), and `pidfd` stays the caller's. */
int subject_attach(struct subject *subject, int proc, pid_t pid, int pidfd, struct error *err);

/* After its first process has changed: takes the root of the new one. */
int subject_open_root(struct subject *subject, int proc, struct error *err);

void subject_close(struct subject *subject);
