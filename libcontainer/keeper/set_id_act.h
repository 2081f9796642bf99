/* Makes a waiting call in its caller's place, unless it would leave a set-id file in reach. */
#pragma once

#include "confine/set_id_calls.h"
#include "keeper/set_id_caller.h"
#include "keeper/set_id_mounts.h"

struct act {
	const struct caller *caller;
	const struct set_id_call *call;
	const struct seccomp_data *data;
	const struct hidden_mounts *hidden;
	bool landlock_in_use; /* by some process of the container */
};

enum { ACT_REFUSED = -2 };

/*
 * The call's value, where a descriptor is still one of ours; -1 with the call's errno; or
 * ACT_REFUSED. The process has given up its own rights by then.
 */
int act_for_caller(const struct act *act);
