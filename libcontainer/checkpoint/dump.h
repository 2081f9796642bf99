/* Saves a running or paused container as an image. */
#pragma once

#include "checkpoint/subject.h"

/*
 * `deadline` is the moment at which it is to be killed, or NO_DEADLINE. After a failure, a pre-dump
 * or `leave_running` it goes on; otherwise its processes are killed.
 */
int dump_container(const struct subject *subject, const struct checkpoint_options *options,
		   uint64_t deadline, struct error *err);
