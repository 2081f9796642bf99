/* The process that stays on the host in place of one that gVisor runs; see launch/stand_in.h. */
#pragma once

#include "gvisor/runsc.h"
#include "launch/backend.h"

/* For a container's first process, the caller then sets `kept` to runsc. */
struct stand_in *attendant_plan(const struct guest_request *request, struct error *err);
