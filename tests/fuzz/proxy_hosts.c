/* Allow-lists and ports. What is taken reads back the same, and "*" opens no private address. */
#include "proxy/proxy.h"
#include "target.h"

FUZZ_TARGET
{
	struct published_ports ports = {0};
	struct host_rules rules = {0};
	struct host_rules all = {0};
	struct host_rule target;

	if (ports_add(arena, &ports, text, err) == 0)
		assert_round_trip(arena, &published_ports_type, &ports);
	if (host_rules_add(arena, &rules, text, err) == 0) {
		assert_round_trip(arena, &host_rules_type, &rules);
		assert(host_rules_within(&rules, &rules, err) == 0);
	}
	if (!host_parse_target(arena, text, 80, &target))
		return;
	assert(host_rules_add(arena, &rules, host_rule_format(arena, &target), err) == 0);
	assert(host_rules_cover(&rules, &target));
	host_rules_add(arena, &all, "*", err);
	assert(host_rules_cover(&all, &target) ==
	       (target.name || !address_range_is_private(&target.range)));
}
