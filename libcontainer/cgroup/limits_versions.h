/* The resources that v1 and v2 spell differently, as settings of each. */
#pragma once

#include "cgroup/settings.h"

int limits_plan_v1(const struct resources *resources, struct settings_list *list,
		   struct error *err);
int limits_plan_v2(const struct resources *resources, struct settings_list *list,
		   struct error *err);

/* v1's cpu.shares (2 to 262144, 1024 by default) as v2's cpu.weight (1 to 10000, 100). */
uint64_t cpu_weight_from_shares(uint64_t shares);
