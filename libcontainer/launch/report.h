/* How a copy of the runtime, which has no log of its own, tells the runtime of its troubles. */
#pragma once

#include "base/error.h"

/* From now on, this process's log and its running out of memory go to the channel. */
void child_report_to(int channel);

/* Sends the error to whoever waits for this process, and exits. */
_Noreturn void child_fail(const struct error *err);
