/* `explain --suggest`: the smallest policy under which some runs would work. */
#pragma once

#include "commands/command.h"

/* For the containers that the arguments name: the policy on stdout, and its risks on stderr. */
int suggest_policy(struct invocation *call, struct error *err);
