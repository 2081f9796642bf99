#include "proxy/access.h"

static const struct json_field access_fields[] = {
	JSON_FIELD(struct host_access, allowed, "allowed", host_rules_type),
	JSON_FIELD(struct host_access, trusted, "trusted", host_rules_type),
	{0},
};

const struct json_type host_access_type = JSON_CLOSED_STRUCT(struct host_access, access_fields);

bool access_permits_address(const struct host_access *access, const struct address *address,
			    uint16_t port, bool is_own)
{
	const struct host_rule wanted = {.range = address_alone(address), .port = port};

	if (address_range_is_private(&wanted.range))
		return host_rules_cover(&access->trusted, &wanted);
	if (!is_own)
		return true;
	FOR_EACH(rule, &access->trusted)
		if (!rule->name && address_range_holds(&wanted.range, &rule->range) &&
		    (!rule->port || rule->port == port))
			return true;
	return false;
}
